"""From a model and a file to a CSV of predictions."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from shrinkpath import tables
from shrinkpath.api.expansion import Expansion
from shrinkpath.cli.data import DataFile, readings, resolve, resolve_one
from shrinkpath.cli.messages import tell
from shrinkpath.cli.options import to_number
from shrinkpath.present.facts import output_labels
from shrinkpath.present.text import printable
from shrinkpath.present.training import encoding_of
from shrinkpath.results import Fit
from shrinkpath.runtime.files import replacing
from shrinkpath.tables.levels import level_name
from shrinkpath.tables.spelling import is_number

if TYPE_CHECKING:
    import polars as pl


def predictions(
    fit: Fit,
    file: DataFile,
    keep: list[str] | None,
    link: bool,
    survival_at: list[str] | None,
    offset: str | None,
    strata: str | None,
) -> pl.DataFrame:
    import polars as pl

    schema = fit.path.schema
    times = {
        part.strip(): to_number(part, "--survival-at") for t in survival_at or [] for part in t.split(",")
    }
    if strata is not None and not times:
        raise ValueError("--strata matters only for --survival-at.")
    offset = offset or schema.roles.get("offset")
    strata = (strata or schema.roles.get("strata")) if times else None
    X, kept, per_row = _new_rows(fit, file, keep, {"offset": offset, "strata": strata})

    eta = fit.predict(X, offset=per_row.get("offset"), kind="link")
    columns = _named(fit, eta, link)
    if times:
        chances = fit.survival(X, list(times.values()), **per_row)
        columns |= {f"survival_{time}": values for time, values in zip(times, chances.T, strict=True)}
    if clash := [column.name for column in kept if column.name in columns]:
        raise ValueError(f"--keep cannot copy {clash[0]!r}: the predictions have a column of that name.")
    return pl.DataFrame([*kept, *(pl.Series(name, values) for name, values in columns.items())])


def _new_rows(
    fit: Fit, file: DataFile, keep: list[str] | None, roles: dict[str, str | None]
) -> tuple[Any, list[pl.Series], dict[str, Any]]:
    """What the model takes as X, the columns to copy, and the values of the offset and strata."""
    import polars as pl

    encoder, width = fit.path.schema.encoder, fit.path.schema.n_features
    encoding = encoder.encoding if isinstance(encoder, Expansion) else encoding_of(fit)
    if file.is_svmlight:
        if encoder is not None or keep or any(roles.values()):
            raise ValueError("An svmlight file has no named columns, which this model or these flags need.")
        return tables.read_svmlight(file.name, n_features=width)[0], [], {}

    if encoding is None:
        frame = file.read(text=readings(keep, roles["strata"]))
    else:
        frame = file.read(numbers={*encoding.number_columns, *readings(roles["offset"])})
    named = {role: resolve_one(name, frame.columns, f"--{role}") for role, name in roles.items() if name}
    kept = resolve(keep, frame.columns, "--keep")
    per_row: dict[str, Any] = dict(zip(named, tables.take_columns(frame, named.values())[0], strict=True))
    if "strata" in per_row and (known := fit.path.schema.strata) is not None:
        # The file's cells are text, and training's labels may have been numbers.
        labels = {level_name(label): label for label in known.tolist()}
        per_row["strata"] = [labels.get(level_name(cell), cell) for cell in per_row["strata"]]

    X: Any = frame
    if encoding is None:
        X = frame.drop({*kept, *named.values()})
        if pl.String in X.dtypes or (encoder is None and X.width != width):
            raise ValueError(
                "This model has no column names, so the data must hold just its columns of numbers, in "
                "order. For an svmlight file, pass --svmlight."
            )
        X = X.to_numpy()
    elif all(name.startswith("column_") for name in frame.columns):
        tell("Note: The file has no header, so its columns must stand where they did in training.")
    return X, [frame[name] for name in kept], per_row


def _named(fit: Fit, eta: Any, link: bool) -> dict[str, Any]:
    """The columns to write, from the linear predictor."""
    schema, classes = fit.path.schema, fit.classes
    values = eta if link else schema.family.mean(eta)
    name = "probability" if classes is not None else "relative_risk" if fit.baseline else "prediction"
    name = "link" if link else name
    if values.ndim == 2:
        columns = {f"{name}_{label}": own for label, own in zip(output_labels(fit), values.T, strict=True)}
    else:
        columns = {name if classes is None else f"{name}_{classes[1]}": values}
    if classes is not None:
        columns["label"] = schema.respond(eta, 0.0, "label", is_path=False).astype(str).tolist()
    return columns


def write_csv(table: pl.DataFrame, file: str | None) -> None:
    """To the file, or to standard output, where a terminal may be watching."""
    if file is None:
        for start in range(0, table.height, 100_000):
            part = _with_text(table.slice(start, 100_000), lambda cell: printable(_no_formula(cell)))
            sys.stdout.write(part.write_csv(include_header=not start))
        sys.stdout.flush()
        return
    with replacing(os.path.expanduser(file)) as draft, draft.open("wb") as stream:
        _with_text(table, _no_formula).write_csv(stream)
    tell(f"Wrote the predictions to {file}")


def _no_formula(cell: str) -> str:
    """An apostrophe keeps a spreadsheet from running text that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number(cell) else cell


def _with_text(table: pl.DataFrame, change: Callable[[str], str]) -> pl.DataFrame:
    import polars as pl

    columns = []
    for column in table:
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            raise ValueError(f"--keep cannot copy {column.name!r}: a CSV cannot hold its {column.dtype}.")
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            column = column.cast(pl.String)
            cells = column.drop_nulls().unique()
            if changes := {cell: changed for cell in cells if (changed := change(cell)) != cell}:
                column = column.replace(changes)
        columns.append(column.rename(change(column.name)))
    return pl.DataFrame(columns)
