"""From a model and a file of new rows to their scores."""

import json
import math
import os
import sys
from dataclasses import dataclass, replace
from typing import Any

from shrinkpath.api.evaluate import number_columns
from shrinkpath.api.public import Evaluation, Fit
from shrinkpath.cli import flags
from shrinkpath.cli.data_files import DataFiles
from shrinkpath.cli.messages import mistake, tell, working
from shrinkpath.cli.roles import readings, resolve, resolve_one
from shrinkpath.cli.settings import to_number
from shrinkpath.runtime.writing import descriptor

_STDOUT = 1  # its descriptor


@dataclass(frozen=True)
class Scoring:
    """The flags of `evaluate`. Columns default to those of training."""

    target: flags.Target = None
    event: flags.Event = None
    weights: flags.Weights = None
    offset: flags.Offset = None
    exposure: flags.Exposure = None
    strata: flags.Strata = None
    threshold: flags.LabelThreshold = None
    times: flags.BrierTimes = None
    report: flags.Report = None
    as_json: flags.Json = False

    def deliver(self, fit: Fit, files: DataFiles) -> None:
        with working("Scoring the rows"):
            result = self._evaluate(with_events(fit, self.event), files)
        if self.report is not None:
            with working("Writing the report"):
                result.report(os.path.expanduser(self.report))
        is_stdout_taken = self.report is not None and descriptor(self.report) == _STDOUT
        text = json.dumps(_as_json(result), indent=2) if self.as_json else repr(result)
        print(text, file=sys.stderr if is_stdout_taken else sys.stdout, flush=True)
        if self.report is not None:
            tell(f"Wrote the report to {self.report}")

    def _evaluate(self, fit: Fit, files: DataFiles) -> Evaluation:
        schema, features = fit.path.schema, fit.path.schema.features
        times = [to_number(part, "--times") for typed in self.times or [] for part in typed.split(",")]
        given: dict[str, Any] = {"threshold": self.threshold, "times": times or None}
        if files.is_svmlight:
            if features.by_name or any((self.target, self.weights, self.offset, self.exposure, self.strata)):
                raise mistake("An svmlight file has no named columns, which this model or these flags need.")
            return fit.evaluate(*files.read_svmlight(schema.n_features), **given)
        if not (self.target or schema.targets):
            raise mistake("The model does not name its target. Name the column with --target.")
        if (numbers := number_columns(fit, {})) is not None:
            numbers |= readings(
                self.weights, self.offset, self.exposure, self.target if fit.classes is None else None
            )
        text = readings(self.strata).union(features.levels)
        data = files.open(text, numbers, index=readings(self.target).union(schema.targets))
        for name, flag in (("sample_weight", "weights"), ("offset", "offset"), ("exposure", "exposure")):
            if (typed := getattr(self, flag)) is not None:
                given[name] = resolve_one(typed, data.columns, f"--{flag}")
        y, strata = (
            resolve(self.target, data.columns, "--target"),
            resolve(self.strata, data.columns, "--strata"),
        )
        return fit.evaluate(data, y or None, strata=strata or None, **given)


def with_events(fit: Fit, typed: list[str] | None) -> Fit:
    """The fit, remembering which values of the status mean an event."""
    if not typed:
        return fit
    schema = fit.path.schema
    if not schema.family.is_survival:
        raise mistake("--event applies only to --family cox.")
    roles = schema.roles | {"event": tuple(part.strip() for value in typed for part in value.split(","))}
    return replace(fit, path=replace(fit.path, schema=replace(schema, roles=roles)))


def _as_json(result: Evaluation) -> dict[str, Any]:
    def finite(scores: dict[str, float]) -> dict[str, float | None]:
        return {name: score if math.isfinite(score) else None for name, score in scores.items()}

    figures: dict[str, Any] = {
        "n_rows": result.n_rows,
        "n_left_out": result.n_left_out,
        "scores": finite(result.scores),
        "null_scores": finite(result.null_scores),
    }
    if (classes := result.fit.classes) is not None:
        figures |= {"classes": list(map(str, classes.tolist())), "confusion": result.confusion().tolist()}
    if result.fit.baseline is not None:
        figures["brier"] = list(map(finite, result.brier().to_dicts()))
    return figures
