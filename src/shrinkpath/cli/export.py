"""The export command."""

from shrinkpath.api.public import load
from shrinkpath.cli import flags
from shrinkpath.cli.csv_output import csv_writer
from shrinkpath.cli.delivery import check_outputs
from shrinkpath.cli.groups import with_flags
from shrinkpath.cli.settings import reference_option


@with_flags()
def export(
    model: flags.Model,
    csv: flags.Csv = False,
    reference: flags.Reference = None,
    out: flags.OutExport = None,
) -> None:
    """Write a saved model as a table of coefficients."""
    out = None if out == "-" else out
    check_outputs({"--out": out}, [model])
    table = load(model).coefficients(**reference_option(reference))
    with csv_writer(out, "coefficients") as write:
        write(table)
