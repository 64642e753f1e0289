import dataclasses
import datetime
import json
import os
import pickle
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import shrinkpath as shrink
from shrinkpath import Basis, MaxFeatures, load
from shrinkpath.model_file import _checksum

KEPT = Path(__file__).parent / "version_1"


def table(n=60):
    """Made without a random generator, whose stream could change under the kept files."""
    i = np.arange(n)
    a, b, noise = np.sin(i * 1.7), np.cos(i * 0.61) * 10, np.sin(i**2.0)
    town = np.array(["p", "q", "é"])[i % 3]
    return pd.DataFrame({"a": a, "town": town, "b": b, "y": 2 * a + (town == "q") + noise})


def counts(t):
    return t.assign(y=np.exp(t.y).round(), exposure=np.arange(len(t)) / 100)


# name: the data from the table, the target and the options
KINDS = {
    "lasso": (lambda t: t, "y", {"bounds": {"a": (0, None)}, "penalty_factor": {"b": np.inf}}),
    "imputed": (lambda t: t.assign(a=t.a.mask(t.index % 7 == 0)), "y", {"missing": "impute", "lam": "1se"}),
    "targets": (lambda t: t, ["y", "b"], {"penalty": "ridge", "lam": 0.1}),
    "basis": (lambda t: t[["a", "y"]], "y", {"basis": Basis("legendre", 4), "penalty": "enet"}),
    "binomial": (lambda t: t.assign(y=t.y > 0), "y", {"family": "binomial"}),
    "multinomial": (lambda t: t, "town", {"family": "multinomial", "lam": 0.01}),
    "tweedie": (counts, "y", {"family": shrink.Tweedie(1.3), "offset": "exposure"}),
    "cox": (
        lambda t: t.assign(y=np.exp(t.y).round(1), event=t.index % 4 > 0),
        ["y", "event"],
        {"family": "cox", "ties": "breslow", "strata": "town"},
    ),
}


def fit_kind(kind):
    prepare, y, options = KINDS[kind]
    return shrink.fit(prepare(table()), y, n_lambdas=8, **options)


def answers(fit, X):
    return fit.survival(X, [0.5, 2]) if fit.baseline else fit.predict(X)


def assert_same(ours, theirs):
    if dataclasses.is_dataclass(ours):
        assert type(ours) is type(theirs)
        for field in dataclasses.fields(ours):
            if not field.name.startswith("_"):
                assert_same(getattr(ours, field.name), getattr(theirs, field.name))
    elif isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(ours, np.ndarray):
        assert_array_equal(ours, theirs, strict=True)
    elif isinstance(ours, Basis):
        assert ours.to_dict() == theirs.to_dict()
    else:
        assert ours == theirs


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.json"


def reloaded(fit, file):
    fit.save(file)
    json.loads(file.read_text(), parse_constant=pytest.fail)
    return load(file)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_fit_is_whole(kind, file):
    fit, X = fit_kind(kind), KINDS[kind][0](table(70))
    loaded = reloaded(fit, file)
    assert_same(fit, loaded)
    assert_array_equal(answers(loaded, X), answers(fit, X))
    assert_array_equal(loaded.path.predict(X, offset=0), fit.path.predict(X, offset=0))
    assert loaded.notes == fit.notes
    assert str(loaded.summary()) == str(fit.summary())
    assert loaded.selection is None or loaded.selection.path is loaded.path
    first = file.read_text()
    pickle.loads(pickle.dumps(loaded)).save(file)
    assert file.read_text() == first


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_version_1_keep_their_predictions(kind):
    expected = json.loads((KEPT / "predictions.json").read_text())[kind]
    assert_allclose(answers(load(KEPT / f"{kind}.json"), KINDS[kind][0](table(4))), expected, rtol=1e-12)


def test_notes_outlive_the_data(file):
    frame = table()
    notes = reloaded(shrink.fit(frame.assign(leak=3 * frame.y), "y"), file).notes
    assert any("leak" in note for note in notes)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "yes <é>"]),
        np.array([b"a", b"\xff"]),
        np.array([False, True]),
        np.array([-1, 2**62]),
        np.array([0.1, np.inf], np.float32),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        np.array([datetime.timedelta(1), datetime.timedelta(2, 3)]),
        np.array([Decimal("0.1"), Decimal("0.2")]),
        np.fromiter([("a", 1), ("b", 2)], object),
        np.asarray(pd.cut([1, 2], [0, 1, np.inf])),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_keep_their_type(labels, file):
    X = table()[["a", "b"]].to_numpy()
    fit = shrink.fit(X, labels[(X[:, 0] > 0) * 1], 0.05, family="binomial")
    assert_array_equal(
        reloaded(fit, file).predict(X, kind="label"), fit.predict(X, kind="label"), strict=True
    )


def test_a_save_that_fails_leaves_the_old_file(file):
    fit = fit_kind("binomial")
    fit.save(file)
    before = file.read_text()
    fit.path.schema = dataclasses.replace(fit.path.schema, classes=np.array([object(), object()]))
    with pytest.raises(ValueError, match="cannot hold"):
        fit.save(file)
    assert file.read_text() == before


def test_wide_paths_are_compact_and_rows_add_nothing(file):
    rng = np.random.default_rng(0)
    X = sparse.random_array((100, 20_000), density=0.01, rng=rng, format="csr")
    fit = shrink.fit(X, rng.normal(size=100), cv=3)
    assert_same(fit, reloaded(fit, file))
    assert file.stat().st_size < fit.path.coefs.nbytes / 40
    shrink.fit(table(20_000), "y").save(file)
    assert file.stat().st_size < 60_000


@pytest.mark.parametrize("lam", ["loo", "bic", MaxFeatures(2)], ids=str)
def test_every_rule_is_saved(lam, file):
    fit = shrink.fit(table(), "y", lam, penalty="ridge" if lam == "loo" else None)
    assert_same(fit, reloaded(fit, file))


def test_candidates_are_saved(file):
    fit = shrink.fit(table(), "y", l1_ratio=[0.2, 1], n_lambdas=5)
    assert_same(fit, reloaded(fit, file))


def edited(file, edit, signed=False):
    document = json.loads((KEPT / "lasso.json").read_text())
    edit(document)
    if signed:
        document["checksum"] = _checksum(document["parts"])
    file.write_text(json.dumps(document, indent=2, sort_keys=True))
    return file


def test_reformatting_is_harmless_and_absent_fields_take_defaults(file):
    assert_same(load(KEPT / "lasso.json"), load(edited(file, lambda document: None)))
    older = edited(file, lambda document: document["parts"]["Options"].pop("tol"), signed=True)
    assert load(older).path.options.tol == 1e-6


@pytest.mark.parametrize(
    ("edit", "signed", "message"),
    [
        (lambda d: d.update(version=2), False, "newer shrinkpath"),
        (lambda d: d.pop("version"), False, "damaged"),
        (lambda d: d.pop("parts"), False, "damaged"),
        (lambda d: d["parts"]["Fit"].update(intercept=1.5), False, "content has changed"),
        (lambda d: d["parts"]["Options"].update(novelty=1), True, "newer.*Options.novelty"),
        (lambda d: d["parts"].update(Popen={}, Fit={"path": {"part": "Popen"}}), True, "does not know"),
        (lambda d: d["parts"]["Fit"].update(path={"part": "Fit"}), True, "damaged"),
        (lambda d: d["parts"]["Fit"].pop("coef"), True, "damaged"),
    ],
)
def test_edited_files(file, edit, signed, message):
    with pytest.raises(ValueError, match=message):
        load(edited(file, edit, signed))


def test_truncated_and_foreign_files(file):
    content = (KEPT / "cox.json").read_bytes()
    for end in (0, *range(40, len(content) - 2, 97)):
        file.write_bytes(content[:end])
        with pytest.raises(ValueError, match="damaged"):
            load(file)
    for foreign in (b"a,b\n1,2\n", b"[1]", b'{"coef": [1]}', pickle.dumps(np.ones(2)), b"[" * 100_000):
        file.write_bytes(foreign)
        with pytest.raises(ValueError, match="not a shrinkpath model"):
            load(file)


@pytest.mark.parametrize("start", [b"", b"a,b\n", b'{"a": 1}\n'])
def test_a_huge_foreign_file_is_refused_unread(file, start):
    file.write_bytes(start)
    os.truncate(file, 3 * 10**9)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="not a shrinkpath model"):
            load(file)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()
        file.unlink()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_long_file_opens_with_its_keys_in_any_order(file, encoding):
    document = json.loads((KEPT / "lasso.json").read_text())
    file.write_text(json.dumps(dict(reversed(document.items())), indent=100), encoding=encoding)
    assert file.stat().st_size > 2**16
    assert_same(load(KEPT / "lasso.json"), load(file))
