import io
import itertools
import pickle
import sys
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import shrinkpath as shrink
from shrinkpath import bias_variance, load, plots

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 5)) * [1, 10, 0.1, 1, 1]
Y = X @ [3, 0.2, 0, 0, -1] + rng.normal(size=60)
CASES = {
    "ridge": (Y, {"penalty": "ridge"}),
    "targets": (np.column_stack([Y, -Y]), {}),
    "ridge of targets": (np.column_stack([Y, -Y]), {"penalty": "ridge"}),
    "binomial": (np.where(Y > 0, "$a", "b$"), {"family": "binomial", "scoring": "auc"}),
    "multinomial": (np.digitize(Y, [-2, 2]), {"family": "multinomial"}),
    "poisson": (rng.poisson(np.exp(Y / 5)), {"family": "poisson", "l1_ratio": 0.5}),
    "cox": (np.column_stack([np.exp(Y / 9 + rng.normal(size=60)), Y < 5]), {"family": "cox"}),
    "zero in the grid": (Y, {"lambdas": [0.1, 0, 1e-12, 2]}),
    "only zero": (Y, {"lambdas": [0]}),
    "one lambda": (Y, {"lambdas": [0.3]}),
    "all zero": (Y, {"lambdas": [100, 200]}),
    "constant": (np.ones(60), {}),
}


def axes(size=(6, 4)):
    return Figure(figsize=size, dpi=72).subplots()


def entries(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def named_lines(ax):
    return dict(
        zip([text.get_text() for text in ax.texts if hasattr(text, "xy")], ax.lines[1:], strict=False)
    )


@pytest.mark.parametrize("case", CASES)
def test_every_kind_of_model_is_drawn_without_its_data_or_global_state(case, monkeypatch, tmp_path):
    y, options = CASES[case]
    shrink.fit(X, y, cv=3, n_lambdas=8, **options).save(tmp_path / "model.json")
    fit = load(tmp_path / "model.json")
    settings = mpl.rcParams.copy()
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    monkeypatch.delattr(mpl, "pyplot", raising=False)
    figure = Figure(figsize=(12, 6), dpi=30)
    all_axes = list(figure.subplots(2, 3).flat)
    drawn = [
        fit.path.plot(all_axes[0], lam=fit.lam),
        fit.path.plot(all_axes[1], against="norm", lam=fit.lam),
        fit.path.plot(all_axes[2], against="df"),
        fit.selection.plot(all_axes[3]),
        plots.l_curve(fit.path, all_axes[4], lam=fit.lam),
        plots.coefficients(fit, all_axes[5]),
    ]
    figure.draw_without_rendering()
    assert drawn == all_axes
    for ax in drawn[0], drawn[3]:
        left, right = ax.get_xlim()
        assert left > fit.path.lambdas.max() >= fit.path.lambdas.min() > right
    assert dict.__eq__(mpl.rcParams, settings)


def test_paths_show_the_coefficients():
    path = shrink.fit_path(X, Y, lambdas=[0.1, 3, 0])
    falling = path.coefs[[1, 0, 2]]
    line = named_lines(path.plot(axes()))["x1"]
    np.testing.assert_allclose(line.get_xydata().T, [[3, 0.1, 0], falling[:, 1] * X[:, 1].std()])
    line = named_lines(path.plot(axes(), against="norm", standardized=False))["x4"]
    np.testing.assert_allclose(line.get_xydata().T, [np.abs(falling).sum(axis=1), falling[:, 4]])


def test_one_class_or_the_norm_over_all():
    path = shrink.fit_path(
        X, np.array(list("abc"))[np.digitize(Y, [-2, 2])], family="multinomial", n_lambdas=4
    )
    for output, expected in [("c", path.coefs[:, 2, 0]), (None, np.linalg.norm(path.coefs[..., 0], axis=1))]:
        line = named_lines(path.plot(axes(), output=output, standardized=False))["x0"]
        np.testing.assert_allclose(line.get_ydata(), expected)
    with pytest.raises(ValueError, match="classes: 'a', 'b', 'c'"):
        path.plot(axes(), output="d")


@pytest.mark.parametrize("size", [(3, 2), (7, 4.5)])
@pytest.mark.parametrize(("p", "penalty"), [(5, "lasso"), (5000, "lasso"), (5000, "ridge")])
def test_labels_neither_collide_nor_leave_the_axes(p, penalty, size):
    wide = np.random.default_rng(1).normal(size=(30, p))
    names = [f"Measurement of a Very Wordy quantity, number {j}" for j in range(p)]
    path = shrink.fit_path(pd.DataFrame(wide, columns=names), wide[:, 3], penalty=penalty, n_lambdas=10)
    ax = path.plot(axes(size), labels=40)
    ax.figure.draw_without_rendering()
    labels = [text for text in ax.texts if hasattr(text, "xy")]
    boxes = [Text.get_window_extent(label) for label in labels]
    assert labels[0].get_text().endswith(" 3")
    assert len({label.get_text() for label in labels}) == len(labels)
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())


@pytest.mark.parametrize("parse_math", [True, False])
def test_names_stay_text(parse_math):
    names = ["$x$", "_hidden", r"$\nosuch$", r"a\$b", "two\nlines\x00"]
    fit = shrink.fit(pd.DataFrame(X, columns=names), Y, lam=0)
    with mpl.rc_context({"svg.fonttype": "none", "text.parse_math": parse_math}):
        figure, page = Figure(figsize=(18, 4)), io.StringIO()
        first, second = figure.subplots(1, 2)
        fit.path.plot(first)
        plots.coefficients(dict.fromkeys(names, fit), second)
        figure.savefig(page, format="svg")
    text = page.getvalue().replace("\N{ZERO WIDTH SPACE}", "")
    for name in [*names[:4], "two lines "]:
        assert text.count(f">{name}</text>") == 3


def test_long_names_keep_both_ends():
    assert plots.as_text("neighbourhood=North Ames", 11) == "neigh… Ames"


@pytest.mark.parametrize("width", [12, 28])
def test_long_names_that_differ_in_the_middle_stay_distinct(width):
    names = [
        f"Expression of the gene {gene} as measured in the {organ} of a fasting adult"
        for gene in (7, 70, 712)
        for organ in ("liver", "brain")
    ]
    texts = plots.as_texts(["age", *names[::2]], width)
    assert texts[0] == "age"
    assert len(set(texts)) == 4
    assert "712" in texts[3]
    assert len(set(plots.as_texts(names, width))) == 6
    assert max(map(len, plots.as_texts(names, width))) <= width


def test_selection_shows_error_bars_and_both_choices():
    cv = shrink.cross_validate(X, Y, n_lambdas=20)
    ax = cv.plot(axes())
    assert [line.get_xdata()[0] for line in ax.lines[1:]] == [cv.lam_min, cv.lam_1se]
    bars = np.array(ax.collections[0].get_segments())[::-1, :, 1]
    np.testing.assert_allclose(bars.T, [cv.mean - cv.se, cv.mean + cv.se])


@pytest.mark.parametrize("n_finite", [0, 3])
def test_selection_without_error_bars_and_with_infinite_scores(n_finite):
    cv = shrink.cross_validate(X, Y, n_lambdas=6)
    scores = np.where(np.arange(6) < n_finite, cv.mean, np.inf)
    ax = replace(cv, rule="aic", scoring="aic", mean=scores, se=np.zeros(6)).plot(axes())
    ax.figure.draw_without_rendering()
    assert ax.get_ylabel() == "AIC"
    assert [entry.split(":")[0] for entry in entries(ax)] == ["no finite score", "chosen"]


def test_l_curve_shows_the_norms():
    path = shrink.fit_path(X, Y, penalty="ridge", lambdas=[0.1, 1, 10], standardize=False)
    norms = np.linalg.norm(Y[:, None] - path.predict(X), axis=0), np.linalg.norm(path.coefs, axis=1)
    np.testing.assert_allclose(plots.l_curve(path, axes()).lines[0].get_xydata().T, norms)


def test_bias_variance_shows_three_curves_and_the_bound():
    result = bias_variance(X, np.ones(5), 1, [0, 0.1, 1], penalty="ridge")
    lines = result.plot(axes()).lines
    np.testing.assert_array_equal(
        [line.get_ydata() for line in lines[:3]], [result.mse, result.bias2, result.variance]
    )
    assert lines[-1].get_xdata()[0] == result.theobald_bound


def test_coefficients_keep_the_largest_and_scale_the_truth_alike():
    fits = {"a": shrink.fit(X, Y, lam=0), "b": shrink.fit(X, Y, lam=0.5), "truth": [3, 0.2, 0, 0, -1]}
    ax = plots.coefficients(fits, axes(), top=3)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x0", "x1", "x4"]
    np.testing.assert_allclose([bar.get_width() for bar in ax.containers[1]], fits["b"].coef_std[[0, 1, 4]])
    np.testing.assert_allclose(ax.lines[0].get_xdata(), [3, 0.2, -1] * X.std(axis=0)[[0, 1, 4]])


def test_curve_of_two_classes_is_a_probability():
    labels = np.where(Y > 0, "yes", "no")
    fit = shrink.fit(X[:, 0], labels, lam=0.01, family="binomial")
    points, line = plots.curve(fit, X[:, 0], labels, axes()).lines
    np.testing.assert_array_equal(points.get_ydata(), Y > 0)
    np.testing.assert_allclose(
        line.get_ydata(), 1 / (1 + np.exp(-fit.intercept - fit.coef * line.get_xdata()))
    )


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("options", [{"lam": 0.8}, {"lam": 90, "objective": "sum", "fit_intercept": False}])
def test_the_contour_touches_the_region_at_the_fit(l1_ratio, options):
    pair = X[:, [0, 4]] + 1
    fit = shrink.fit(pair, Y, l1_ratio=l1_ratio, **options)
    ax = plots.contours(fit, axes())
    border, contour = (drawn.get_paths()[0].vertices / fit.path.spreads for drawn in ax.collections[1:3])

    def rss(coefs):
        residuals = Y - coefs @ pair.T
        return (residuals.var(axis=-1) if "objective" not in options else (residuals**2).mean(axis=-1)) * 60

    np.testing.assert_allclose(rss(contour), rss(fit.coef), rtol=1e-3)
    assert rss(border).min() == pytest.approx(rss(fit.coef), rel=2e-3)


@pytest.mark.parametrize("lam", [0, 100])
def test_contours_at_both_ends_of_the_path(lam):
    ax = plots.contours(shrink.fit(X[:, :2], Y, lam=lam), axes())
    ax.figure.draw_without_rendering()
    assert entries(ax) == ["least squares", f"lasso, λ = {lam}"]


def test_bad_input():
    fit, pair = shrink.fit(X, Y, lam=1), shrink.fit(X[:, :2], Y, lam=1)
    for draw, message in [
        (lambda ax: fit.path.plot(ax, against="lamda"), "Did you mean 'lambda'"),
        (lambda ax: fit.path.plot(ax, output=0), "leave out output"),
        (lambda ax: plots.selection(fit.selection, ax), "only if a rule chose"),
        (lambda ax: plots.coefficients([fit, pair], ax), "other features"),
        (lambda ax: plots.coefficients({"fit": fit, "truth": [1]}, ax), "'truth' must have the shape"),
        (lambda ax: plots.coefficients({}, ax), "at least one"),
        (lambda ax: plots.curve(fit, X[:, 0], Y, ax), "fits of x alone"),
        (lambda ax: plots.contours(fit, ax), "two features"),
        (lambda ax: plots.contours(pickle.loads(pickle.dumps(pair)), ax), "training data"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw(axes())
