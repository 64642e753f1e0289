"""exp and log without branches or calls, so that loops over them vectorize. Good to two ulps or so.

Each takes out a power of 2 and sums a series for the rest (Cody and Waite 1980). The series are summed in
pairs of terms, which the processor can work on side by side.
"""

import math

import numpy as np

from shrinkpath.kernels.jit import formula

_LOG_2 = math.log(2)
_LOG_2_HEAD = round(_LOG_2 * 2**32) / 2**32  # short enough for its multiples to be exact
_LOG_2_TAIL = -4.2009150726810846e-11
_FRACTION_BITS, _BIAS = 52, 1023  # of a float64
_ROUNDER = 1.5 * 2**_FRACTION_BITS + _BIAS  # adding it leaves a whole number, biased, in the lowest bits
_UNDERFLOW, _OVERFLOW = -_BIAS * _LOG_2, (_BIAS + 1) * _LOG_2
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(2, 14))
_ATANH_SERIES = tuple(2 / k for k in range(3, 23, 2))


@formula
def _ten_terms(c: tuple[float, ...], x: float, rest: float) -> float:
    """c[0] + c[1] x + ... + c[9] x^9 + rest x^10."""
    square = x * x
    low = c[0] + c[1] * x + square * (c[2] + c[3] * x)
    middle = c[4] + c[5] * x + square * (c[6] + c[7] * x)
    high = c[8] + c[9] * x + square * rest
    return low + square * square * (middle + square * square * high)


@formula
def exp(x: float) -> float:
    """It reaches 0 at -708.8 and infinity at 709.5, a little sooner than it must."""
    x = _UNDERFLOW if x < _UNDERFLOW else x
    x = _OVERFLOW if x > _OVERFLOW else x
    rounded = x * (1 / _LOG_2) + _ROUNDER
    power = rounded - _ROUNDER
    r = x - power * _LOG_2_HEAD - power * _LOG_2_TAIL
    series = _ten_terms(_EXP_SERIES, r, _EXP_SERIES[10] + _EXP_SERIES[11] * r)
    scale: float = np.int64(np.float64(rounded).view(np.int64) << _FRACTION_BITS).view(np.float64)
    return float(scale * (1 + (r + r * r * series)))


@formula
def log_of_sum(a: float, x: float) -> float:
    """log(a + x), where a is 0 or 1 and keeps the digits of a small x. The sum is from 1e-307 to 1e307."""
    power = (np.float64(a + x).view(np.int64) - _ROOT_HALF_BITS) >> _FRACTION_BITS
    scale: float = np.int64((_BIAS - power) << _FRACTION_BITS).view(np.float64)
    excess = x * scale + (a * scale - 1)
    s = excess / (2 + excess)
    return float(np.int32(power)) * _LOG_2 + (
        excess - s * (excess - s * s * _ten_terms(_ATANH_SERIES, s * s, 0.0))
    )
