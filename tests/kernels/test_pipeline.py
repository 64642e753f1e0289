"""The shortcuts in compiling change no result, and leave nothing behind."""

import gc

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shrinkpath.kernels import jit


def indexing(cube, flags, out, small):
    for i in range(-len(cube), len(cube)):
        for j in range(-cube.shape[1], cube.shape[1]):
            out[i, j] += cube[i, j, -1] - cube[i, j, small[1]] * cube[i][j][small[0]] + cube[:, j, 0][i]
            flags[i] = not flags[i] if j > 0 else out[i, j] > 3


@pytest.mark.parametrize(("order", "kind"), [("C", np.int32), ("F", np.uint32)])
def test_indexing_is_pythons(order, kind):
    cube = np.asarray(np.random.default_rng(0).integers(-9, 9, (3, 4, 5)), np.float32, order)
    expected, found = ((cube, np.zeros(3, bool), np.zeros((3, 4)), np.array([1, 3], kind)) for _ in range(2))
    indexing(*expected)
    jit._compiled(indexing)(*found)
    assert_array_equal(found[1], expected[1])
    assert_array_equal(found[2], expected[2])


def test_a_routine_is_compiled_once_whatever_its_constants():
    twice = jit.routine(lambda x: 2 * x)
    assert jit._compiled(lambda x: twice(0) + twice(1) + twice(x))(5) == 12
    assert len(twice.signatures) == 1


def test_a_failure_leaves_numba_and_the_collector_as_they_were():
    before = numba.types.Function.get_call_type
    with pytest.raises(numba.TypingError):
        jit._compiled(lambda x: x + "text")(1)
    assert numba.types.Function.get_call_type is before
    assert gc.isenabled()
