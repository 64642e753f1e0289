"""Calls from one kernel to another by address.

A plain call would compile the callee into its caller once more, and a kernel passed as an argument would
keep the caller from being cached.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def address(kernel: Any, arguments: tuple[Any, ...]) -> int:
    """Of the kernel's machine code for these argument types, which `call` must be given exactly."""
    if arguments not in kernel.overloads:
        kernel.compile(arguments)
    compiled = kernel.overloads[arguments]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


def _call(_: Any, location: Any, arguments: Any) -> Any:
    """What the kernel returns, if that is a whole number."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, convention = tuple(arguments), context.call_conv
        function = builder.inttoptr(values[0], convention.get_function_type(types.int64, kinds).as_pointer())
        given = cgutils.unpack_tuple(builder, values[1])
        return convention.call_function(builder, function, types.int64, kinds, given)[1]

    return types.int64(location, arguments), lower


call = intrinsic(_call)
