"""Where a model goes: to files that are checked before the work starts, and to standard output."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from shrinkpath.api.public import Assessment, Fit, Stability
from shrinkpath.arrays import Array
from shrinkpath.cli import flags
from shrinkpath.cli.messages import COMMAND_LINE, mistake, tell, working
from shrinkpath.report.summary import MOST_COEFFICIENTS, Summary
from shrinkpath.results.outputs import output_labels
from shrinkpath.runtime.writing import descriptor

_STDOUT = 1  # its descriptor


@dataclass(frozen=True)
class Outputs:
    out: flags.OutModel = None
    report: flags.Report = None
    as_json: flags.Json = False
    show_all: flags.All = False

    def check(self, inputs: Iterable[str]) -> None:
        check_outputs({"--out": self.out, "--report": self.report}, inputs)

    def deliver(self, fit: Fit) -> None:
        """Files come first, so that a reader who closes the pipe early does not lose them."""
        if self.out is not None:
            fit.save(os.path.expanduser(self.out))
        if self.report is not None:
            from shrinkpath.report.report import write_report  # Matplotlib is slow to import

            with working("Writing the report"):
                write_report(fit, fit.notes, os.path.expanduser(self.report), COMMAND_LINE)
        summary = Summary(fit, fit.notes, None if self.show_all else MOST_COEFFICIENTS, COMMAND_LINE)
        text = json.dumps(as_json(fit), indent=2) if self.as_json else summary.text(with_notes=False)
        files = [file for file in (self.out, self.report) if file is not None]
        is_stdout_taken = any(descriptor(file) == _STDOUT for file in files)
        print(text, file=sys.stderr if is_stdout_taken else sys.stdout, flush=True)
        if summary.notes:
            print(f"\n{summary.notes_text()}", file=sys.stderr)
        for what, file in (("model", self.out), ("report", self.report)):
            if file is not None:
                tell(f"Wrote the {what} to {file}")


def check_outputs(outputs: dict[str, str | None], inputs: Iterable[str]) -> None:
    """Refuse a file, given by flag, that cannot be written or would replace an input or another output."""
    taken = {_identity(name): "an input" for name in inputs}
    for flag, name in outputs.items():
        if name is None:
            continue
        path = os.path.expanduser(name)
        if name in ("", "-") or os.path.isdir(path) or name.endswith(("/", os.sep)):
            raise mistake(f"{flag} needs the name of a file, not {name!r}.")
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe holds nothing to lose
            continue
        if owner := taken.get(_identity(name)):
            raise mistake(f"{flag} {name!r} would overwrite {owner}. Choose another name.")
        if problem := _why_unwritable(path):
            raise mistake(f"{flag} {name!r} cannot be written: {problem}.")
        taken[_identity(name)] = f"the file for {flag}"


def _why_unwritable(path: str) -> str | None:
    if (number := descriptor(path)) is not None:
        try:
            os.write(number, b"")
        except OSError:
            return f"descriptor {number} is not open for writing"
        return None
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        return f"there is no folder {folder!r}"
    if not all(os.access(place, os.W_OK) for place in (folder, path) if os.path.exists(place)):
        return "it, or its folder, is read-only"
    return None


def _identity(name: str) -> object:
    """The same for every name of one file: links, and standard input that is redirected from it."""
    path = os.path.expanduser(name)
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if name == "-" else os.stat(path)
        return status.st_dev, status.st_ino
    return os.path.realpath(path).casefold()  # many disks ignore case


def as_json(fit: Fit) -> dict[str, Any]:
    """With K classes or targets, the intercept and each coefficient are objects with a value for each."""
    schema, selection, labels = fit.path.schema, fit.selection, output_labels(fit)

    def per_output(values: Any) -> Any:
        return dict(zip(labels, values, strict=True)) if fit.coef.ndim == 2 else values

    def per_feature(values: Array) -> dict[str, Any]:
        return dict(zip(fit.feature_names, map(per_output, (values.T + 0.0).tolist()), strict=True))

    score = None
    if selection is not None and selection.limit is None:
        figures = selection.chosen_score, selection.se[selection.index], selection.null_score
        mean, se, null = map(_plain, figures)
        score = {"name": selection.scoring, "mean": mean, "se": se, "null": null}
    return {
        "family": schema.family.name,
        "target": schema.target,
        "classes": None if fit.classes is None else [str(label) for label in fit.classes.tolist()],
        "l1_ratio": fit.l1_ratio,
        "rule": None if selection is None else selection.rule,
        "lam": fit.lam,
        "intercept": per_output(np.asarray(fit.intercept).tolist()),
        "coef": per_feature(fit.coef),
        "coef_std": per_feature(fit.coef_std),
        "n_rows": fit.n_rows,
        "n_without_target": schema.n_without_target,
        "gap": fit.gap,
        "score": score,
        "notes": fit.notes,
    }


def print_stability(result: Stability, as_json: bool) -> None:
    frequencies = dict(zip(result.feature_names, result.frequencies.tolist(), strict=True))
    figures = _figures(result, "selected", "threshold", "bound", "n_samples", "mean_selected")
    print(json.dumps(figures | {"frequencies": frequencies}, indent=2) if as_json else result, flush=True)


def print_assessment(result: Assessment, as_json: bool) -> None:
    names = "scoring", "score", "se", "null_score", "gain", "gain_se", "inner_score", "fold_scores", "lams"
    print(json.dumps(_figures(result, *names, "n_selected"), indent=2) if as_json else result, flush=True)


def _figures(result: Any, *names: str) -> dict[str, Any]:
    return {name: _plain(getattr(result, name)) for name in names}


def _plain(values: Any) -> Any:
    """JSON has no NaN or infinity, so those are null."""
    array = np.asarray(values)
    is_float = array.dtype.kind == "f"
    return (np.where(np.isfinite(array), array, np.array(None)) if is_float else array).tolist()
