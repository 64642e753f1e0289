"""A value of eight float64 lanes for kernels, which LLVM maps onto the machine's vector registers.

Sparse arithmetic is bound by following indices, so eight problems on the same columns cost little
more than one. Arithmetic takes lanes or numbers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
Lanes = Any

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_Type: Any = type("LanesType", (types.Type,), {"__module__": __name__, "__qualname__": "_Type"})
_LANES = _Type("Lanes")
register_model(_Type)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Each argument as lanes; a number fills all of them."""
    operands = []
    for kind, value in zip(signature.args, values, strict=True):
        if kind != _LANES:
            number = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        operands.append(value)
    return operands


def _define(function: Any, arity: int, build: Callable[..., Any], result: Any = _LANES) -> Any:
    """Make `function` callable in kernels, when at least one of its arguments is lanes."""

    def typer(*kinds: Any) -> Any:
        return result if _LANES in kinds else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *_operands(context, builder, signature, values))

    # Numba reads a typer's signature, so it cannot take *args.
    typers = {1: lambda a: typer(a), 2: lambda a, b: typer(a, b), 4: lambda a, b, c, d: typer(a, b, c, d)}
    type_callable(function)(lambda _: typers[arity])
    for mask in range(1, 2**arity):
        lower_builtin(function, *(_Type if mask >> i & 1 else types.Number for i in range(arity)))(lower)
    return function


def _llvm(builder: Any, name: str, *operands: Any, result: Any = _VECTOR) -> Any:
    signature = ir.FunctionType(result, [_VECTOR] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, operands)


def _choose(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), yes, no)


def _sum(builder: Any, lanes: Any) -> Any:
    number = ir.DoubleType()
    signature = ir.FunctionType(number, [number, _VECTOR])
    function = cgutils.get_or_insert_function(
        builder.module, signature, f"llvm.vector.reduce.fadd.v{WIDTH}f64"
    )
    return builder.call(function, [number(-0.0), lanes], fastmath=["reassoc"])


def _interleaver(first: int) -> Callable[..., Any]:
    order = [first + i // 2 + i % 2 * WIDTH for i in range(WIDTH)]
    return lambda builder, a, b: builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), WIDTH)(order))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), 2, _arithmetic(_instruction))
    _define(getattr(operator, f"i{_name}"), 2, _arithmetic(_instruction))


def _named(name: str, arity: int, build: Callable[..., Any], result: Any = _LANES) -> Any:
    def function(*_: Any) -> Any:
        raise TypeError(f"{name} works only inside a kernel.")

    function.__name__ = function.__qualname__ = name
    return _define(function, arity, build, result)


maximum = _named("maximum", 2, lambda builder, a, b: _choose(builder, a, b, a, b))
minimum = _named("minimum", 2, lambda builder, a, b: _choose(builder, a, b, b, a))
if_greater = _named("if_greater", 4, _choose)  # (a, b, value where a > b, value elsewhere)
absolute = _named("absolute", 1, lambda builder, a: _llvm(builder, "fabs", a))
zip_first = _named("zip_first", 2, _interleaver(0))  # a0 b0 a1 b1 a2 b2 a3 b3
zip_last = _named("zip_last", 2, _interleaver(WIDTH // 2))
total = _named("total", 1, _sum, types.float64)
largest = _named(
    "largest",
    1,
    lambda builder, a: _llvm(builder, "vector.reduce.fmax", a, result=ir.DoubleType()),
    types.float64,
)


def _address(context: Any, builder: Any, signature: Any, values: Any, stride: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(data, [builder.mul(index, index.type(stride))])


def _vector_at(context: Any, builder: Any, signature: Any, values: Any, stride: int) -> tuple[Any, Any]:
    stored = ir.VectorType(context.get_data_type(signature.args[0].dtype), WIDTH)
    return builder.bitcast(_address(context, builder, signature, values, stride), stored.as_pointer()), stored


def _loader(stride: int) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, stored = _vector_at(context, builder, signature, values, stride)
        return builder.fpext(builder.load(address, align=4, typ=stored), _VECTOR)

    def load(_: Any, array: Any, index: Any) -> Any:
        return _LANES(array, index), lower

    return intrinsic(load)


def _storer(stride: int) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, stored = _vector_at(context, builder, signature, values, stride)
        builder.store(builder.fptrunc(values[2], stored), address, align=4)

    def store(_: Any, array: Any, index: Any, value: Any) -> Any:
        return types.void(array, index, _LANES), lower

    return intrinsic(store)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for a cache line ahead of its use. It may lie outside the array."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, values, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 2, 1))])  # to read, in L2, as data

    return types.void(array, index), lower


def _zeros(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR(None)


load, store = _loader(WIDTH), _storer(WIDTH)  # by row of a C-ordered (rows, WIDTH) array
load_at, store_at = _loader(1), _storer(1)  # by position in any C-ordered array, of either precision
prefetch, zeros = intrinsic(_prefetch), intrinsic(_zeros)
