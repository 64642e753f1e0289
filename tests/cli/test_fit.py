import json
import os
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import shrinkpath as shrink
from shrinkpath.cli.times import time_order
from shrinkpath.selection.budgets import MaxFeatures, MaxPenalty, MaxResidual


@pytest.mark.parametrize("file", ["crime.txt", "ch7_data_crime.txt"])
def test_crime_gives_the_published_lasso(run, data, file):
    result = json.loads(run(f"fit {data / file} --target 1 --drop 2 --lam 30.1 --json").stdout)
    np.testing.assert_allclose(list(result["coef"].values()), [8.84, -1.41, 3.12, 0, 0], atol=0.011)
    assert (result["lam"], result["n_rows"]) == (30.1, 50)
    assert result["gap"] < 1e-6


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (
            "--folds 4 --seed 3 --lam 1se --scoring mae",
            {"cv": 4, "random_state": 3, "lam": "1se", "scoring": "mae"},
        ),
        ("--weights w --offset b --penalty ridge", {"sample_weight": "w", "offset": "b", "penalty": "ridge"}),
        ("--groups kind --folds 3 --l1-ratio 0.3", {"groups": "kind", "cv": 3, "l1_ratio": 0.3}),
        ("--time w --jobs 1 --tol 1e-8", {"groups": "w", "cv": "forward"}),
        (
            "--lam 2 --objective sum --no-standardize --no-intercept",
            {"lam": 2, "objective": "sum", "standardize": False, "fit_intercept": False},
        ),
        ("--family tweedie --power 1.2 --lam 0.1", {"family": shrink.Tweedie(1.2), "lam": 0.1}),
        ("--lam bic", {"lam": "bic"}),
        ("--max-features 2", {"lam": MaxFeatures(2)}),
        ("--max-penalty 0.5", {"lam": MaxPenalty(0.5)}),
        ("--max-residual 150", {"lam": MaxResidual(150)}),
    ],
)
def test_flags_mean_what_the_librarys_options_do(run, table, flags, options):
    result, fit = (
        json.loads(run(f"fit t.csv --target y --json {flags}").stdout),
        shrink.fit(table, "y", **options),
    )
    assert result["lam"] == pytest.approx(fit.lam)
    assert result["coef"] == pytest.approx(dict(zip(fit.feature_names, fit.coef, strict=True)), abs=1e-6)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "--target"),
        ("--target knid", "Did you mean 'kind'?"),
        ("--target kind --family gaussian", "--family multinomial"),
        ("--target y --drop y", "is the target"),
        ("--target y --family poison", "--family poison is not known. Did you mean 'poisson'?"),
        ("--target y --family binomial", "--family multinomial"),
        ("--target y --family cox", "--target TIME,EVENT"),
        ("--target y,kind --family cox", "--event"),
        ("--target y,kind --family cox --event z", "No row has the event 'z'"),
        ("--target y --lam -1", "--lam must be"),
        ("--target y --lam cvv", "Did you mean 'cv'?"),
        ("--target y --folds 99", "at most --folds 60"),
        ("--target y --weights a", "--weights is"),
        ("--target y --power 1.5", "--family tweedie"),
        ("--target y --ties breslow", "--ties applies only to --family cox."),
        ("--target y --lam 1 --max-features 2", "only one of --lam and --max-features"),
        ("--target y --max-residual 0", "--max-residual 0"),
        ("--target y --lam 1 --time w", "--time needs cross-validation"),
        ("--target y --time w --groups kind", "only one of --time and --groups"),
        ("--target y --time kind", "cannot read"),
    ],
)
@pytest.mark.usefixtures("table")
def test_a_mistake_gets_a_message_in_flags_and_no_output(run, flags, words):
    result = run(f"fit t.csv --out m.json {flags}", 1)
    assert words in result.stderr
    assert (result.stdout, os.listdir()) == ("", ["t.csv"])


def test_missing_numbers_name_the_row_from_1_and_the_flag(run):
    message = run("fit - --target y --missing error", 1, "x,y\n1,2\n,3\n4,5\n5,7\n" + "6,8\n" * 9).stderr
    assert "at row 2, column 'x'" in message
    assert "--missing impute" in message


@pytest.mark.parametrize(
    "flags",
    [
        "--out t.csv",
        "--report ./t.csv",
        "--out link",
        "--out m --report m",
        "--out no/m",
        "--out .",
        "--out -",
    ],
)
@pytest.mark.usefixtures("table")
def test_outputs_are_checked_before_the_data_is_read(run, flags):
    os.symlink("t.csv", "link")
    before = Path("t.csv").read_bytes()
    assert f"Error: {flags.split()[-2]} " in run(f"fit t.csv --target absent {flags}", 1).stderr
    assert Path("t.csv").read_bytes() == before


@pytest.mark.usefixtures("table")
def test_the_program_protects_a_file_redirected_to_it(tmp_path):
    command = [sys.executable, "-m", "shrinkpath", "fit", "-", "--target", "y", "--out", tmp_path / "t.csv"]
    variables = os.environ | {"PYTHONPATH": str(Path(shrink.__file__).parents[1])}
    with (tmp_path / "t.csv").open() as stdin:
        done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, env=variables)
    assert done.returncode == 1
    assert "would overwrite an input" in done.stderr


def test_the_demo_and_the_version(run):
    assert run("--version").stdout == f"shrinkpath {shrink.__version__}\n"
    result = json.loads(run("demo --json").stdout)
    assert result["n_rows"] == 442
    assert max(result["coef_std"], key=result["coef_std"].get) in ("bmi", "log_triglycerides")


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_dates_are_ordered_as_dates(spelling):
    days = np.random.default_rng(0).permutation(400)
    cells = pl.Series("day", [(date(2023, 6, 1) + timedelta(int(day))).strftime(spelling) for day in days])
    assert time_order(cells, None).to_list() == (days + 1).tolist()


def test_dates_that_can_be_ordered_two_ways_are_refused():
    cells = pl.Series("day", ["01/02/2024", "02/01/2024"])
    with pytest.raises(ValueError, match="--time-format '%d/%m/%Y' or --time-format '%m/%d/%Y'"):
        time_order(cells, None)
    assert time_order(cells, "%d/%m/%Y").to_list() == [2, 1]
