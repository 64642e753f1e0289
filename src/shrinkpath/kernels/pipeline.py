"""Numba's compiler, less the work that it repeats, which halves the wait for a first fit.

Like `cache`, this extends Numba's private classes. Other code that Numba compiles is left as it is.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import codegen, compiler, compiler_machinery, lowering, typed_passes, untyped_passes
from numba.core.rewrites.static_getitem import RewriteConstGetitems


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Optimizes a kernel once, together with its callees, and keeps no spare copies of them."""

    unrolls = True

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        options = llvm.create_pipeline_tuning_options(speed_level=2)  # level 3 runs no faster
        options.loop_vectorization, options.slp_vectorization = True, False
        options.loop_unrolling = self.unrolls
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)


class _CalleeLibrary(_KernelLibrary):
    """Only hands its code to callers. Numba would optimize it and make machine code, here and in each."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_specific(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which keeps a copy
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = llvm.Linkage.available_externally
        super()._finalize_specific()


class _Lower(lowering.Lower):  # type: ignore[misc]
    """Reaches an element of a C-ordered array in a quarter of the instructions, which LLVM would prune."""

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_getitem(kind, expression, array, index, signature)
        value = self.context.unpack_value(self.builder, signature.return_type, address)
        return self.context.cast(self.builder, value, signature.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        dtype = self.typeof(array.name).dtype
        return self.context.pack_value(self.builder, dtype, self._cast_var(value, dtype), address)

    def delvar(self, name: str) -> None:
        if self.context.enable_nrt:  # or else there is no reference to give up
            super().delvar(name)

    def _address(self, array: Any, index: Any) -> Any:
        """None for any other kind of indexing."""
        kind, index_kind, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        is_tuple = isinstance(index_kind, types.BaseTuple)
        kinds = list(index_kind) if is_tuple else [index_kind]
        is_plain = isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned
        if not (is_plain and len(kinds) == kind.ndim and all(isinstance(k, types.Integer) for k in kinds)):
            return None
        model, fields, indices = (
            self.context.data_model_manager[kind],
            self.loadvar(array.name),
            self.loadvar(index.name),
        )
        offset = self.context.get_constant(types.intp, 0)
        for axis, own_kind in enumerate(kinds):
            at = builder.extract_value(indices, axis) if is_tuple else indices
            at = self.context.cast(builder, at, own_kind, types.intp)
            length = builder.extract_value(fields, [model.get_field_position("shape"), axis])
            if own_kind.signed:
                at = builder.select(builder.icmp_signed("<", at, at.type(0)), builder.add(at, length), at)
            offset = builder.add(builder.mul(offset, length), at) if axis else at
        return builder.gep(builder.extract_value(fields, model.get_field_position("data")), [offset])


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "shrinkpath_lowering"
    lowering_class = _Lower


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _ConstantIndices(untyped_passes.GenericRewrites):  # type: ignore[misc]
    _name = "shrinkpath_constant_indices"

    def run_pass(self, state: Any) -> bool:
        rewrite, function = RewriteConstGetitems(state), state.func_ir
        for label, block in function.blocks.items():
            if rewrite.match(function, block, None, None):
                function.blocks[label] = rewrite.apply()
        return True


_call_types: dict[Any, Any] = {}
_find_call_type = types.Function.get_call_type


def _remembered_call_type(function: Any, context: Any, arguments: Any, keywords: Any) -> Any:
    """Numba searches all overloads at each `+` and `[]`. Tuples' overloads depend on the caller's flags."""
    is_operator = getattr(function.typing_key, "__module__", None) in ("_operator", "builtins")
    if not is_operator or keywords or not arguments or isinstance(arguments[0], types.BaseTuple):
        return _find_call_type(function, context, arguments, keywords)
    if (key := (function, *arguments)) not in _call_types:
        _call_types[key] = _find_call_type(function, context, arguments, keywords)
    return _call_types[key]


@contextmanager
def _shortcuts() -> Iterator[None]:
    """Numba's lock keeps other compilations out meanwhile. The collector would only scan live objects."""
    outer, was_collecting = types.Function.get_call_type, gc.isenabled()
    types.Function.get_call_type = _remembered_call_type
    gc.disable()
    try:
        yield
    finally:
        types.Function.get_call_type = outer
        if was_collecting:
            gc.enable()


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    unrolls = True

    def define_pipelines(self) -> list[Any]:
        state = self.state
        kind = _CalleeLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.unrolls = self.unrolls
        state.library.enable_object_caching()
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        manager.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, name)
            for step, name in manager.passes
        ]
        # Or else each `pair[0]` is compiled as a function of its own.
        manager.add_pass_after(_ConstantIndices, untyped_passes.InlineClosureLikes)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        with _shortcuts():
            return super().compile_extra(function)


class RolledPipeline(Pipeline):
    unrolls = False
