"""Errors about input are templates, which Python and the command line each word in their own terms."""

import ast
import inspect
import pickle
import re
import string
from pathlib import Path

import numpy as np
import pytest

import shrinkpath as shrink
from shrinkpath import checks, plots
from shrinkpath.cli.messages import SPELLINGS, worded
from shrinkpath.errors import InputError, located
from shrinkpath.options import Options

SOURCE = Path(shrink.__file__).parent
TREES = {p.relative_to(SOURCE).as_posix(): ast.parse(p.read_text("utf-8")) for p in SOURCE.rglob("*.py")}
PLAIN_ERRORS = {"kernels/jit.py": "a mistake in a kernel's code, not in anyone's input"}
NOTES = (
    "report/notes.py",
    "report/bad_values.py",
)  # saved as text and shown by both, so they give both spellings
# The position of the first template among each call's arguments, and of the one after the last.
TEMPLATES = {"refuse": (3, 4), "require": (1, 3)} | dict.fromkeys(
    ("InputError", "SeparationError", "TooLargeError", "UnknownOptionError", "ConvergenceError"), (0, 2)
)


def nodes(kind):
    return [(file, node) for file, tree in TREES.items() for node in ast.walk(tree) if isinstance(node, kind)]


def name_of(node):
    return ast.unparse(getattr(node, "func", node)).rpartition(".")[2]


def fields_of(template):
    for _, field, spec, _ in string.Formatter().parse(template):
        if field is not None:
            yield re.split(r"[.\[]", field)[0]
            yield from fields_of(spec)


def test_no_plain_value_error_is_raised():
    files = {file for file, node in nodes(ast.Raise) if node.exc and name_of(node.exc) == "ValueError"}
    assert files == PLAIN_ERRORS.keys()


def test_each_field_of_a_template_is_a_value_or_an_argument():
    public = [getattr(module, name) for module in (shrink, plots) for name in module.__all__]
    functions = [Options.checked, *filter(inspect.isfunction, public)]
    functions += [
        f for kind in filter(inspect.isclass, public) for _, f in inspect.getmembers(kind, inspect.isfunction)
    ]
    known = {name for function in functions for name in inspect.signature(function).parameters}
    known = (known | SPELLINGS.keys() | set(shrink.__all__)) - {"name", "value", "row", "column"}
    calls = [(file, call) for file, call in nodes(ast.Call) if name_of(call) in TEMPLATES]
    unknown = []
    for file, call in calls:
        given = {keyword.arg for keyword in call.keywords}
        for template in call.args[slice(*TEMPLATES[name_of(call)])]:
            if isinstance(getattr(template, "value", None), str) and None not in given:
                unknown += [(file, call.lineno, f) for f in set(fields_of(template.value)) - given - known]
    assert len(calls) > 100
    assert unknown == []


def test_only_the_command_line_names_flags():
    docstrings = {node.value for _, node in nodes(ast.Expr)}
    texts = [(file, node.value) for file, node in nodes(ast.Constant) if node not in docstrings]
    flags = [(file, text) for file, text in texts if re.search(r"(^|[\s'\"(])--[a-z]", str(text))]
    assert [(file, text) for file, text in flags if not file.startswith(("cli/", *NOTES))] == []


def test_a_check_says_where_for_each_interface_and_survives_pickling():
    with pytest.raises(InputError) as caught, located("In {fold} 2"):
        checks.finite_floats([[1, 2], [3, 4], [5, np.nan]], "y")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.argument, error.row, error.column) == ("y", 2, 1)
    assert error.way_out == "Every value must be finite; drop or fix that row."
    assert str(error).startswith("In {fold} 2: y is NaN at row 2, column 1.")
    assert worded(error).startswith("In {fold} 2: the target is NaN at row 3, column 1.")


@pytest.mark.parametrize(
    ("template", "in_python", "in_flags"),
    [
        ('{lam:"cv"} {cv:5}', 'lam="cv" cv=5', "--lam cv --folds 5"),
        (
            "{relax:True} {header:False} {sheet:...}",
            "relax=True header=False sheet=",
            "--relax --no-header --sheet",
        ),
        (
            "{MaxFeatures:3} {Tweedie:1.5}",
            "MaxFeatures(3) Tweedie(1.5)",
            "--max-features 3 --family tweedie:1.5",
        ),
    ],
)
def test_arguments_are_spelled_by_each_interface(template, in_python, in_flags):
    error = InputError("{inner}", inner=InputError(template))
    assert (str(error), worded(error)) == (in_python, in_flags)


@pytest.mark.parametrize("text", ["{lam}", "{", "}{0}", "cv=3 at row 0", 'it\'s "y"', "\x1b[2J\n"])
def test_users_text_stays_text(text):
    error = InputError("No {column!r} for {family:{given!r}}.", column=text, given=text)
    assert str(error) == f"No {text!r} for family={text!r}."
    assert worded(error).startswith(f"No {text!r} for --family ")
    assert worded(error).isprintable()
