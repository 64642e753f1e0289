"""The sum over the lanes of a `lanes` value."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from shrinkpath.kernels.lanes import WIDTH


def _total(_: Any, lanes: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = ir.DoubleType()
        kind = ir.FunctionType(number, [number, values[0].type])
        function = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.fadd.v{WIDTH}f64"
        )
        return builder.call(function, [number(-0.0), values[0]], fastmath=["reassoc"])

    return types.float64(lanes), lower


total = intrinsic(_total)
