import dataclasses
import datetime
import json
import math
import os
import pickle
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from model_file.plain_scorer import score, survival
from model_file.saved_models import KINDS, answers, fit_kind, new_rows, record, table
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import shrinkpath as shrink
from shrinkpath import MaxFeatures, load
from shrinkpath.families import Gaussian
from shrinkpath.model_file import _checksum, version_1
from shrinkpath.penalties import L1

HERE = Path(__file__).parent
KEPT = HERE / "version_2"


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
@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_kept_files_open_as_in_the_release_that_wrote_them(version, kind, file):
    expected = json.loads((HERE / version / "expected.json").read_text())[kind]
    fit = load(HERE / version / f"{kind}.json")
    for key, found in record(fit, new_rows(kind)).items():
        if key in ("answers", "link", "last_on_path", "hazard") and found is not None:
            assert_allclose(found, expected[key], rtol=1e-12)
        else:
            assert found == expected[key]
    assert_same(fit, reloaded(fit, file))


@pytest.mark.parametrize("kind", ["cox", "per_target", "l1_ratios", "max_features", "groups", "array_basis"])
def test_a_migrated_fit_gives_a_report(kind, tmp_path):
    load(HERE / "version_1" / f"{kind}.json").report(tmp_path / "report.html")
    assert "regression" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_migration_is_from_json_to_json():
    for kind in KINDS:
        parts = json.loads((HERE / "version_1" / f"{kind}.json").read_text())["parts"]
        before, migrated = json.dumps(parts), version_1.migrated(parts)
        assert json.dumps(parts) == before
        assert json.loads(json.dumps(migrated, allow_nan=False)) == migrated


def test_version_1_keeps_its_options_and_its_literal_concavity():
    def options(kind):
        return load(HERE / "version_1" / f"{kind}.json").path.options

    assert (options("mcp").penalty.shape, options("scad").penalty.shape) == ((3, 0), (4.5, 1))
    assert len(set(options("groups").penalty.labels[1:4])) == 1
    assert (options("relaxed").relax, options("relaxed").adaptive) == (True, True)
    assert (options("tweedie").family.power, options("cox").family.ties) == (1.3, "breslow")
    assert options("lasso").bounds[0, 0] == 0
    assert options("lasso").penalty_factor[-1] == np.inf


@pytest.mark.parametrize("kind", KINDS)
def test_another_program_can_score_from_the_file(kind):
    model = json.loads((KEPT / f"{kind}.json").read_text())["parts"]["model"]
    X, fit = new_rows(kind), load(KEPT / f"{kind}.json")
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=fit.path.schema.features.columns)
    rows = [
        {name: None if isinstance(cell, float) and math.isnan(cell) else cell for name, cell in row.items()}
        for row in frame.to_dict("records")
    ]
    assert_allclose([score(model, row) for row in rows], fit.predict(X).reshape(4, -1), rtol=1e-10)
    if fit.baseline:
        assert_allclose([[survival(model, row, t) for t in (0.5, 2)] for row in rows], answers(fit, X))


def test_users_own_parts_are_found_by_name(file, monkeypatch):
    monkeypatch.setattr(shrink.Family, "registry", dict(shrink.Family.registry))
    monkeypatch.setattr(shrink.Penalty, "registry", dict(shrink.Penalty.registry))

    @dataclasses.dataclass(frozen=True)
    class OwnFamily(Gaussian):
        knots: tuple = (1.0, np.inf)
        name = "own {family}"

    @dataclasses.dataclass(frozen=True)
    class OwnPenalty(L1):
        share: float = 0.5
        name = "own"

    fit = shrink.fit(table(), "y", 0.1, family=OwnFamily(), penalty=OwnPenalty(0.25))
    assert_same(fit, reloaded(fit, file))
    first = file.read_text()

    del shrink.Penalty.registry["own"]
    loaded = load(file)
    assert_array_equal(loaded.predict(table()), fit.predict(table()))
    assert "own (share 0.25)" in str(loaded.summary())
    loaded.save(file)
    assert file.read_text() == first

    del shrink.Family.registry["own {family}"]
    with pytest.raises(shrink.InputError, match=r"'own \{family\}'.*Define or import it first"):
        load(file)


@pytest.mark.parametrize(("argument", "base"), [("family", Gaussian), ("penalty", L1)])
def test_a_subclass_without_a_name_is_not_saved(argument, base, file):
    fit = shrink.fit(table(), "y", 0.1, **{argument: type("Nameless", (base,), {})()})
    with pytest.raises(shrink.InputError, match="Nameless has no name of its own"):
        fit.save(file)
    assert not file.exists()


def test_a_column_that_is_all_missing_is_saved(file):
    fit = shrink.fit(table().assign(a=np.nan), "y", 0.1, missing="impute")
    assert_same(fit, reloaded(fit, file))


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
    y = rng.normal(size=100)
    fit = shrink.fit(X, y, cv=3, lambdas=shrink.fit_path(X, y).lambdas)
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
    older = edited(file, lambda document: document["parts"]["paths"][0]["options"].pop("tol"), signed=True)
    assert load(older).path.options.tol == 1e-6


@pytest.mark.parametrize(
    ("edit", "signed", "message"),
    [
        (lambda d: d.update(version=3), False, "newer shrinkpath"),
        (lambda d: d.pop("version"), False, "damaged"),
        (lambda d: d.pop("parts"), False, "damaged"),
        (lambda d: d["parts"]["model"].update(intercept=1.5), False, "content has changed"),
        (lambda d: d["parts"]["paths"][0]["options"].update(novelty=1), True, "newer.*options.novelty"),
        (lambda d: d["parts"]["model"].update(novelty=1), True, "newer.*model.novelty"),
        (lambda d: d["parts"]["model"]["terms"][0].update(kind="novelty"), True, "newer.*term 'novelty'"),
        (lambda d: d["parts"]["model"]["family"]["parameters"].update(link="log"), True, "newer.*link"),
        (lambda d: d["parts"]["model"]["coefficients"].pop(), True, "damaged"),
        (lambda d: d["parts"]["model"].pop("coefficients"), True, "damaged"),
        (lambda d: d.update(version=1), True, "damaged"),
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
