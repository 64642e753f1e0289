"""The commands."""

from dataclasses import replace
from typing import Annotated, Any

import typer

from shrinkpath import api
from shrinkpath.api.assess import assess as assess_fit
from shrinkpath.api.compiling import compile_kernels
from shrinkpath.api.public import Fit, load
from shrinkpath.api.stability import stability as count_selections
from shrinkpath.cli import flags
from shrinkpath.cli.data_files import DataFiles
from shrinkpath.cli.delivery import Outputs, check_outputs, print_assessment, print_stability
from shrinkpath.cli.evaluate import Scoring, with_events
from shrinkpath.cli.export import export
from shrinkpath.cli.groups import with_flags
from shrinkpath.cli.messages import mistake, tell, worded, working
from shrinkpath.cli.peers import Command
from shrinkpath.cli.prediction_table import Predictions
from shrinkpath.cli.roles import Roles, diabetes, readings, training_data
from shrinkpath.cli.settings import Choice, model_options
from shrinkpath.version import __version__

_IN_MEMORY = ("stream", "scheduler")

app = typer.Typer(
    help="Ridge, lasso and elastic net: from a table to a checked model, with lambda chosen for you.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"shrinkpath {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Holds the options that come before a command."""


@app.command(
    cls=Command, epilog="Example: shrinkpath fit houses.csv --target price --drop id --out model.json"
)
@with_flags(files=DataFiles, roles=Roles, outputs=Outputs, model=model_options, choice=Choice)
def fit(roles: Roles, outputs: Outputs, model: dict[str, Any], choice: Choice, files: DataFiles) -> None:
    """Fit a model of one column from all the others, and print its summary."""
    outputs.check(files.names)
    options = model | choice.options(roles)
    X, y, columns = _read(files, roles, model)
    with files.on_cluster(X) as X:
        outputs.deliver(
            with_events(_with_codes(api.fit(X, y, **options, **columns), files.codes), roles.event)
        )


@app.command(
    cls=Command, epilog="Example: shrinkpath predict model.json new.csv --keep id --out predictions.csv"
)
@with_flags(["scheduler"], files=DataFiles, wanted=Predictions)
def predict(
    model: flags.Model, wanted: Predictions, files: DataFiles, out: flags.OutPredictions = None
) -> None:
    """Predict each row of a file, as CSV. Columns are matched by name, and others are ignored."""
    out = None if out == "-" else out
    check_outputs({"--out": out}, [model, *files.names])
    fitted = _load_first(model, "predict")
    wanted.write(fitted, _read_as_in_training(files, fitted, wanted.keep), out)


app.command(cls=Command, epilog="Example: shrinkpath export model.json --sql sqlite --table houses")(export)


@app.command(cls=Command, epilog="Example: shrinkpath evaluate model.json new.csv --report scores.html")
@with_flags(["scheduler"], files=DataFiles, scoring=Scoring)
def evaluate(model: flags.Model, scoring: Scoring, files: DataFiles) -> None:
    """Score a model on new rows, beside the null model. Columns default to those of training."""
    check_outputs({"--report": scoring.report}, [model, *files.names])
    fitted = _load_first(model, "evaluate")
    scoring.deliver(fitted, _read_as_in_training(files, fitted, None))


@app.command(cls=Command, epilog="Example: shrinkpath assess houses.csv --target price --drop id --lam 1se")
@with_flags(_IN_MEMORY, files=DataFiles, roles=Roles, model=model_options, choice=Choice)
def assess(
    roles: Roles,
    model: dict[str, Any],
    choice: Choice,
    files: DataFiles,
    outer_folds: flags.OuterFolds = None,
    json: flags.Json = False,
) -> None:
    """Estimate how well fit, with these flags, predicts new rows: by nested cross-validation."""
    if roles.time is not None and outer_folds is not None:
        raise mistake("Give only one of --time and --outer-folds: time alone settles the folds.")
    options = model | choice.options(roles, always_splits=True)
    X, y, columns = _read(replace(files, stream=False), roles, model)
    print_assessment(assess_fit(X, y, outer_cv=outer_folds, **options, **columns), json)


@app.command(cls=Command, epilog="Example: shrinkpath stability genes.csv --target outcome --family binomial")
@with_flags([*_IN_MEMORY, "time", "time_format"], files=DataFiles, roles=Roles, model=model_options)
def stability(
    roles: Roles,
    model: dict[str, Any],
    files: DataFiles,
    samples: flags.Samples = 100,
    threshold: flags.Threshold = 0.75,
    max_features: flags.PerSample = None,
    seed: flags.Seed = None,
    json: flags.Json = False,
) -> None:
    """Count how often each feature is selected, over random halves of the rows."""
    X, y, columns = _read(replace(files, stream=False), roles, model)
    own: dict[str, Any] = {"n_samples": samples, "threshold": threshold, "max_features": max_features}
    print_stability(count_selections(X, y, random_state=seed or 0, **own, **model, **columns), json)


@app.command(cls=Command)
@with_flags(["out"], outputs=Outputs)
def show(model: flags.Model, outputs: Outputs) -> None:
    """Print a saved model's summary."""
    outputs.check([model])
    outputs.deliver(load(model))


@app.command(cls=Command)
@with_flags(["show_all"], outputs=Outputs)
def demo(outputs: Outputs) -> None:
    """Fit a cross-validated lasso to the diabetes data of Efron, Hastie, Johnstone and Tibshirani (2004)."""
    outputs.check([])
    outputs.deliver(api.fit(diabetes(), "progression"))


@app.command("compile", cls=Command)
def compile_ahead() -> None:
    """Compile every solver now, so that no fit waits for that. For images: run it once, after installing."""
    with working("Compiling"):
        compile_kernels()
    tell("Compiled. Fits will use the cached code on processors of this kind.")


def _load_first(model: str, command: str) -> Fit:
    try:
        return load(model)
    except ValueError as error:
        raise mistake(f"{worded(error)} The model comes first: shrinkpath {command} MODEL DATA.") from None


def _read(files: DataFiles, roles: Roles, model: dict[str, Any]) -> tuple[Any, Any, dict[str, Any]]:
    with working("Reading the data"):
        return training_data(files, roles, model.get("family"))


def _with_codes(fit: Fit, codes: tuple[str, ...]) -> Fit:
    """The fit, remembering the codes for missing."""
    if not codes:
        return fit
    return replace(fit, path=replace(fit.path, schema=replace(fit.path.schema, missing_values=codes)))


def _read_as_in_training(files: DataFiles, fit: Fit, keep: list[str] | None) -> DataFiles:
    """Training's codes still mean missing, though not in an identifier that is only copied."""
    schema = fit.path.schema
    if codes := schema.missing_values or ():
        tell(f"Note: As in training, these mean missing: {', '.join(codes)}.")
    used = readings(*schema.roles.values()).union(schema.features.columns if schema.features.by_name else ())
    return replace(files, known_codes=codes, copied=readings(keep) - used)
