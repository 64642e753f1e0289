"""A quick slice of the study: a few cases of every kind, and more of least squares, which are cheap."""

import pytest
from reliability.study import case_of, ratio

CASES = [case for case in map(case_of, range(500)) if case.seed < 30 or case.family == "gaussian"]
CASES += [case_of(118), case_of(119)]  # BIC must charge for each class's search


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, vars(case).values())))
def test_the_choice_holds_up_on_fresh_rows(case):
    if case.truth == "noise":
        limit = 1.1
    elif (
        case.rule == "bic" and case.option == "ridge"
    ):  # BIC wants few degrees of freedom, and ridge has many
        limit = 3
    else:
        limit = 1.5
    assert ratio(case) < limit
