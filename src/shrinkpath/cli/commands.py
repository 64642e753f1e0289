"""fit, predict, show and demo."""

from typing import Annotated

import typer

import shrinkpath
from shrinkpath.cli import flags
from shrinkpath.cli.data import DataFile, Roles, diabetes, training_data
from shrinkpath.cli.messages import friendly, working
from shrinkpath.cli.options import choice_options, model_options
from shrinkpath.cli.outputs import Outputs, check_outputs
from shrinkpath.cli.predictions import predictions, write_csv

app = typer.Typer(
    help="Ridge, lasso and elastic net: from a table to a checked model, with lambda chosen for you.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"shrinkpath {shrinkpath.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Holds the options that come before a command."""


@app.command(epilog="Example: shrinkpath fit houses.csv --target price --drop id --out model.json")
def fit(
    data: flags.Data,
    target: flags.Target = None,
    drop: flags.Drop = None,
    categorical: flags.Categorical = None,
    missing: flags.Missing = None,
    weights: flags.Weights = None,
    offset: flags.Offset = None,
    strata: flags.Strata = None,
    event: flags.Event = None,
    out: flags.OutModel = None,
    report: flags.Report = None,
    json: flags.Json = False,
    show_all: flags.All = False,
    family: flags.Family = "gaussian",
    power: flags.Power = None,
    ties: flags.Ties = None,
    penalty: flags.Penalty = None,
    l1_ratio: flags.L1Ratio = None,
    objective: flags.Objective = None,
    no_standardize: flags.NoStandardize = False,
    no_intercept: flags.NoIntercept = False,
    tol: flags.Tol = None,
    jobs: flags.Jobs = None,
    lam: flags.Lam = None,
    max_features: flags.MaxFeatures = None,
    max_penalty: flags.MaxPenalty = None,
    max_residual: flags.MaxResidual = None,
    folds: flags.Folds = None,
    seed: flags.Seed = None,
    groups: flags.Groups = None,
    time: flags.Time = None,
    time_format: flags.TimeFormat = None,
    scoring: flags.Scoring = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    encoding: flags.Encoding = None,
    skip_rows: flags.SkipRows = 0,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    svmlight: flags.Svmlight = False,
) -> None:
    """Fit a model of one column from all the others, and print its summary."""
    with friendly():
        outputs = Outputs(out, report, json, show_all)
        outputs.check([data])
        file = DataFile(data, separator, decimal, encoding, skip_rows, header, sheet, svmlight)
        roles = Roles(target, drop, categorical, weights, offset, strata, event, groups, time, time_format)
        options = model_options(
            family=family,
            power=power,
            l1_ratio=l1_ratio,
            ties=ties,
            penalty=penalty,
            objective=objective,
            missing=missing,
            standardize=not no_standardize,
            fit_intercept=not no_intercept,
            tol=tol,
            n_jobs=jobs,
        )
        options |= choice_options(lam, max_features, max_penalty, max_residual, folds, seed, scoring, roles)
        with working("Reading the data"):
            X, y, columns = training_data(file, roles, family)
        outputs.deliver(shrinkpath.fit(X, y, **options, **columns))


@app.command(epilog="Example: shrinkpath predict model.json new.csv --keep id --out predictions.csv")
def predict(
    model: flags.Model,
    data: flags.Data,
    out: flags.OutPredictions = None,
    keep: flags.Keep = None,
    link: flags.Link = False,
    survival_at: flags.SurvivalAt = None,
    offset: flags.Offset = None,
    strata: flags.Strata = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    encoding: flags.Encoding = None,
    skip_rows: flags.SkipRows = 0,
    header: flags.Header = None,
    sheet: flags.Sheet = None,
    svmlight: flags.Svmlight = False,
) -> None:
    """Predict each row of a file, as CSV. Columns are matched by name, and others are ignored."""
    with friendly():
        out = None if out == "-" else out
        check_outputs({"--out": out}, [model, data])
        file = DataFile(data, separator, decimal, encoding, skip_rows, header, sheet, svmlight)
        with working("Predicting"):
            table = predictions(_load(model), file, keep, link, survival_at, offset, strata)
        write_csv(table, out)


@app.command()
def show(
    model: flags.Model, report: flags.Report = None, json: flags.Json = False, show_all: flags.All = False
) -> None:
    """Print a saved model's summary."""
    with friendly():
        outputs = Outputs(None, report, json, show_all)
        outputs.check([model])
        outputs.deliver(_load(model))


@app.command()
def demo(out: flags.OutModel = None, report: flags.Report = None, json: flags.Json = False) -> None:
    """Fit a cross-validated lasso to the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004)."""
    with friendly():
        outputs = Outputs(out, report, json)
        outputs.check([])
        outputs.deliver(shrinkpath.fit(diabetes(), "progression"))


def _load(model: str) -> shrinkpath.Fit:
    from shrinkpath.model_file import load

    return load(model)
