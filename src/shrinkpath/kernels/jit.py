"""How kernels are compiled and cached."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, config, event
from numba.core.imputils import impl_ret_borrowed
from numba.core.types.misc import unliteral
from numba.extending import intrinsic

from shrinkpath.kernels.cache import enable_caching
from shrinkpath.kernels.pipeline import Pipeline, RolledPipeline
from shrinkpath.runtime.progress import on_a_terminal

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    # Full fastmath would also assume that nothing is NaN or infinite, and bounds are.
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
    "no_rewrites": True,
    "pipeline_class": Pipeline,
}

# What Numba compiles for: this processor, unless NUMBA_CPU_NAME or NUMBA_CPU_FEATURES says otherwise.
_CPU_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES

# With 32 vector registers of 512 bits, a kernel's tiles fit in registers and outrun a general BLAS call.
REGISTERS = 32 if "+avx512f" in _CPU_FEATURES.split(",") else 16
HAS_WIDE_VECTORS = REGISTERS == 32

# A loop over unsigned indices needs no check for negative ones, which lets it vectorize.
unsigned: Callable[[Any], int] = numba.uint64


def _compiled(function: F, **options: Any) -> F:
    if config.DISABLE_JIT:
        raise ValueError(
            "NUMBA_DISABLE_JIT is set, but shrinkpath's solvers use vector instructions and run only when "
            "compiled. Unset that environment variable."
        )
    return cast(F, numba.njit(**_OPTIONS | options)(function))


def kernel(function: F, **options: Any) -> F:
    """Compile a function that Python calls, and keep the result on disk."""
    dispatcher = _compiled(function, **options)
    enable_caching(dispatcher)
    return dispatcher


def long_kernel(function: F) -> F:
    """A `kernel` of many loops, which would take a sixth longer to compile unrolled, and run no faster."""
    return kernel(function, pipeline_class=RolledPipeline)


def routine(function: F, **options: Any) -> F:
    """Compile a function that only kernels call, and that allocates nothing.

    Wrappers for Python would double the compile time, and counting references to its arrays would
    take longer than a short loop.
    """
    dispatcher: Any = _compiled(function, no_cpython_wrapper=True, _nrt=False, **options)
    # Numba would compile it again for each constant that it is called with, as in `size = 0`.
    template_for = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, keywords: template_for([*map(unliteral, kinds)], keywords)
    return cast(F, dispatcher)


def helper(function: F) -> F:
    """A `routine` that is always inlined, which is quicker to run and slower to compile."""
    return routine(function, forceinline=True)


def formula(function: F) -> F:
    """A `helper` whose arithmetic keeps its written order, since its digits depend on that."""
    return routine(function, forceinline=True, fastmath={"contract"})


def _read_only(_: Any, array: Any) -> Any:
    """The same array, typed so that a callee compiled for the user's data serves it too."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return impl_ret_borrowed(context, builder, signature.return_type, values[0])

    return array.copy(readonly=True)(array), lower


read_only = intrinsic(_read_only)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says why the first fit after installation is slow."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        is_ours = str(compilation.data["dispatcher"].py_func.__module__).startswith("shrinkpath.")
        if is_ours and not self.announced and on_a_terminal():
            self.announced = True
            print("shrinkpath: compiling the solver, which takes a few seconds, once.", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
