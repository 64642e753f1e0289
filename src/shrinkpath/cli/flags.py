"""Every argument and option of the commands, with its help."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

from shrinkpath import families
from shrinkpath.options import penalty_names

_COLUMNS, _MODEL, _LAMBDA = "Columns", "Model", "Choosing lambda"
_FILE, _OUTPUT, _STABILITY = "Reading the file", "Output", "Stability"


def _flag(name: str, metavar: str, panel: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, rich_help_panel=panel, help=text, show_default=False)


def _part(name: str, names: Iterable[str], default: str) -> Any:
    text = f"{', '.join(names)}. Default {default}. Parameters follow as NAME:value or NAME:key=value,..."
    return _flag(name, "NAME", _MODEL, text)


Data = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA",
        help="CSV, TSV or aligned text (gzipped or not), Parquet, xlsx or svmlight; - for stdin. "
        "Several files, a folder, or a pattern such as 'sales/*.parquet', are one table.",
    ),
]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A file written by fit --out.")]

Target = Annotated[
    list[str] | None, _flag("--target", "COL", _COLUMNS, "The column to predict. For cox: TIME,EVENT.")
]
Drop = Annotated[list[str] | None, _flag("--drop", "A,B", _COLUMNS, "Columns to ignore.")]
Categorical = Annotated[
    list[str] | None,
    _flag("--categorical", "A,B", _COLUMNS, "Columns of codes: a coefficient for each value."),
]
KeepColumns = Annotated[
    list[str] | None, _flag("--keep", "A,B", _COLUMNS, "Columns to use although they look like identifiers.")
]
DateFormat = Annotated[
    str | None,
    _flag("--date-format", "FORMAT", _COLUMNS, "For ambiguous or unusual dates, such as %d/%m/%Y."),
]
Weights = Annotated[str | None, _flag("--weights", "COL", _COLUMNS, "Each row's weight.")]
Offset = Annotated[
    str | None, _flag("--offset", "COL", _COLUMNS, "Added to the linear predictor, such as log exposure.")
]
Exposure = Annotated[
    str | None, _flag("--exposure", "COL", _COLUMNS, "Time or number at risk, for a model of the rate.")
]
Positive = Annotated[
    str | None,
    _flag("--positive", "CLASS", _COLUMNS, "Of two classes, the one whose probability is modelled."),
]
Strata = Annotated[
    str | None,
    _flag("--strata", "A,B", _COLUMNS, "Cox: a baseline hazard for each value, or each combination."),
]
Event = Annotated[
    list[str] | None,
    _flag("--event", "A,B", _COLUMNS, "Cox: the values that mean an event; others are censored. Default 1."),
]
Reference = Annotated[
    list[str] | None,
    _flag("--reference", "COL=LEVEL", _COLUMNS, "The level that a column's others are measured from."),
]
Missing = Annotated[
    str | None,
    _flag(
        "--missing",
        "HOW",
        _COLUMNS,
        "Missing numbers: indicate (default: fill and mark), impute (only fill), or error.",
    ),
]

Family = Annotated[str | None, _part("--family", families.Family.registry, "gaussian, or classes for text")]
Power = Annotated[float | None, _flag("--power", "P", _MODEL, "Tweedie's power, from 1 to 2. Default 1.5.")]
Ties = Annotated[str | None, _flag("--ties", "NAME", _MODEL, "Cox: efron (default) or breslow.")]
Penalty = Annotated[str | None, _part("--penalty", penalty_names(), "lasso")]
Concavity = Annotated[
    float | None, _flag("--concavity", "GAMMA", _MODEL, "For mcp (default 3) and scad (3.7).")
]
FeatureGroups = Annotated[
    list[str] | None,
    _flag(
        "--feature-groups",
        "A,B",
        _MODEL,
        "Columns that enter or leave together; repeat it for each group. "
        "'columns' keeps each column's levels together.",
    ),
]
Adaptive = Annotated[bool, _flag("--adaptive", " ", _MODEL, "Penalize less what a first fit finds large.")]
Relax = Annotated[bool, _flag("--relax", " ", _MODEL, "Refit the selected features without the penalty.")]
L1Ratio = Annotated[
    str | None, _flag("--l1-ratio", "A", _MODEL, "From 0 (ridge) to 1 (lasso), or several to choose among.")
]
Objective = Annotated[
    str | None, _flag("--objective", "NAME", _MODEL, "The scale of lambda: mean loss (default) or sum.")
]
NoStandardize = Annotated[
    bool, _flag("--no-standardize", " ", _MODEL, "Penalize the coefficients in the columns' own units.")
]
NoIntercept = Annotated[bool, _flag("--no-intercept", " ", _MODEL, "Fit no intercept.")]
Tol = Annotated[
    float | None, _flag("--tol", "GAP", _MODEL, "The largest relative duality gap. Default 1e-6.")
]
Jobs = Annotated[int | None, _flag("--jobs", "N", _MODEL, "Threads for fitting. Default: all cores.")]

Lam = Annotated[
    str | None,
    _flag("--lam", "RULE", _LAMBDA, "A number, or cv (default), 1se, loo, gcv, aic, bic or elbow."),
]
MaxFeatures = Annotated[int | None, _flag("--max-features", "K", _LAMBDA, "Instead: use at most K features.")]
MaxPenalty = Annotated[
    float | None,
    _flag("--max-penalty", "TAU", _LAMBDA, "Instead: the best fit with a penalty of at most TAU."),
]
MaxResidual = Annotated[
    float | None,
    _flag("--max-residual", "RSS", _LAMBDA, "Instead: the smallest penalty with at most this squared error."),
]
Folds = Annotated[
    int | None,
    _flag("--folds", "N", _LAMBDA, "Shuffled folds. Default 10, or blocks if errors follow an order."),
]
Seed = Annotated[int | None, _flag("--seed", "N", _LAMBDA, "Shuffles the folds. Default 0.")]
Groups = Annotated[str | None, _flag("--groups", "COL", _LAMBDA, "Rows with the same value share a fold.")]
Time = Annotated[
    str | None,
    _flag("--time", "COL", _LAMBDA, "Numbers or dates. Validate on later rows, never earlier ones."),
]
TimeFormat = Annotated[
    str | None, _flag("--time-format", "FORMAT", _LAMBDA, "How --time's dates are written, such as %d/%m/%Y.")
]
Scoring = Annotated[
    str | None,
    _flag(
        "--scoring",
        "NAME",
        _LAMBDA,
        "deviance (default), squared_error, absolute_error, misclassification, auc or concordance.",
    ),
]

OuterFolds = Annotated[
    int | None, _flag("--outer-folds", "N", _LAMBDA, "Folds that score the procedure. Default: as --folds.")
]

Samples = Annotated[int, _flag("--samples", "N", _STABILITY, "Random halves of the rows. Default 100.")]
Threshold = Annotated[
    float, _flag("--threshold", "SHARE", _STABILITY, "The frequency that counts as stable. Default 0.75.")
]
PerSample = Annotated[
    int | None,
    _flag(
        "--max-features", "K", _STABILITY, "What one half may select. Default: for at most 1 false selection."
    ),
]

Separator = Annotated[
    str | None,
    _flag("--separator", "CHAR", _FILE, "One character, tab or space. Default: as the file has it."),
]
Decimal = Annotated[str | None, _flag("--decimal", "MARK", _FILE, "The decimal mark: a point or a comma.")]
Encoding = Annotated[
    str | None, _flag("--encoding", "NAME", _FILE, "Such as cp1252 or utf-16. Default UTF-8.")
]
SkipRows = Annotated[int, _flag("--skip-rows", "N", _FILE, "Lines above the table.")]
Header = Annotated[
    bool | None,
    _flag(
        "--header/--no-header", " ", _FILE, "Whether the first row holds names. If not, they are 1, 2, ..."
    ),
]
MissingValues = Annotated[
    list[str] | None,
    _flag("--missing-values", "A,B", _FILE, "Codes that mean missing, such as -200. A model remembers them."),
]
Sheet = Annotated[str | None, _flag("--sheet", "NAME", _FILE, "A workbook's sheet, by name or position.")]
Svmlight = Annotated[
    bool, _flag("--svmlight", " ", _FILE, "DATA is svmlight. Implied by .svm, .svmlight and .libsvm.")
]
Stream = Annotated[
    bool | None,
    _flag(
        "--stream/--no-stream", " ", _FILE, "Read in batches. Default: if the data is large for the memory."
    ),
]
Scheduler = Annotated[
    str | None,
    _flag("--scheduler", "ADDRESS", _FILE, "Stream on this Dask cluster, whose workers see the files."),
]

OutModel = Annotated[str | None, _flag("--out", "FILE", _OUTPUT, "Save the model, as JSON.")]
OutPredictions = Annotated[str | None, _flag("--out", "FILE", _OUTPUT, "Write the CSV here, not to stdout.")]
Report = Annotated[str | None, _flag("--report", "FILE", _OUTPUT, "Write a report, as one HTML page.")]
BrierTimes = Annotated[
    list[str] | None, _flag("--times", "T,U", _OUTPUT, "Cox: the times of the Brier score.")
]
Json = Annotated[bool, _flag("--json", " ", _OUTPUT, "Print one JSON object instead of the summary.")]
All = Annotated[
    bool, _flag("--all", " ", _OUTPUT, "List every coefficient other than 0, not the largest 30.")
]
Keep = Annotated[list[str] | None, _flag("--keep", "A,B", _OUTPUT, "Columns to copy beside the predictions.")]
Link = Annotated[bool, _flag("--link", " ", _OUTPUT, "Write the linear predictor instead of the mean.")]
LabelThreshold = Annotated[
    float | None,
    _flag("--threshold", "P", _OUTPUT, "Two classes: the probability that the label turns at. Default 0.5."),
]
Explain = Annotated[
    bool, _flag("--explain", " ", _OUTPUT, "Add what each column contributes to the linear predictor.")
]
Csv = Annotated[bool, _flag("--csv", " ", _OUTPUT, "Write the coefficients, with every level.")]
Sql = Annotated[
    str | None,
    _flag("--sql", "DIALECT", _OUTPUT, "Write a query that predicts: sqlite, duckdb, postgres, ..."),
]
SqlTable = Annotated[str | None, _flag("--table", "NAME", _OUTPUT, "The query's table. Default data.")]
OutExport = Annotated[str | None, _flag("--out", "FILE", _OUTPUT, "Write here, not to stdout.")]
SurvivalAt = Annotated[
    list[str] | None,
    _flag("--survival-at", "T,U", _OUTPUT, "Cox: add the chance of no event by these times."),
]
