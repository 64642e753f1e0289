"""The flags for other penalties and refits, and the commands stability and assess."""

import json

import pytest

import shrinkpath as shrink


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--penalty mcp --concavity 2", {"penalty": "mcp", "concavity": 2}),
        ("--penalty scad", {"penalty": "scad"}),
        ("--adaptive --relax", {"adaptive": True, "relax": True}),
        ("--feature-groups columns", {"feature_groups": [0, 1, 2, 3, 3, 3]}),
        ("--feature-groups a,w", {"feature_groups": [0, 1, 0, 3, 3, 3]}),
        ("--feature-groups a,b --feature-groups w,kind", {"feature_groups": [0, 0, 1, 1]}),
    ],
)
def test_flags_reach_the_library(run, table, flags, options):
    result = json.loads(run(f"fit t.csv --target y --lam 0.05 --json {flags}").stdout)
    assert list(result["coef"].values()) == pytest.approx(shrink.fit(table, "y", 0.05, **options).coef)
    assert list(result["coef"].values()) != pytest.approx(shrink.fit(table, "y", 0.05).coef)


def test_stability(run, table):
    line = "stability t.csv --target y --samples 20 --seed 4 --max-features 2"
    expected = shrink.stability(table, "y", n_samples=20, random_state=4, max_features=2)
    result = json.loads(run(f"{line} --json").stdout)
    assert result["selected"] == expected.selected == ["a"]
    assert list(result["frequencies"].values()) == expected.frequencies.tolist()
    assert run(line).stdout == f"{expected}\n"


def test_assess(run, table):
    line = "assess t.csv --target y --weights w --lam 1se --folds 3 --outer-folds 4"
    expected = shrink.assess(table, "y", "1se", sample_weight="w", cv=3, outer_cv=4)
    result = json.loads(run(f"{line} --json").stdout)
    assert result["fold_scores"] == pytest.approx(expected.fold_scores)
    assert run(line).stdout == f"{expected}\n"
    assert (
        len(
            json.loads(run("assess t.csv --target y --lam bic --groups kind --folds 3 --json").stdout)["lams"]
        )
        == 3
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit t.csv --target y --feature-groups a,b --feature-groups b", "'b' in two groups"),
        ("fit t.csv --target y --feature-groups kinds", "Did you mean 'kind'"),
        ("fit t.csv --target y --relax --lam bic", "--relax"),
        ("fit t.csv --target y --concavity 3", "--concavity"),
        ("stability t.csv --target y --samples 3", "--samples must be even"),
        ("assess t.csv --target y --time w --outer-folds 3", "only one of --time and --outer-folds"),
    ],
)
def test_mistakes(run, table, line, message):
    assert message in run(line, 1).stderr
