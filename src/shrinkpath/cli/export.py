"""The export command."""

import os
import sys

from shrinkpath.api.public import load
from shrinkpath.cli import flags
from shrinkpath.cli.csv_output import csv_writer
from shrinkpath.cli.delivery import check_outputs
from shrinkpath.cli.groups import with_flags
from shrinkpath.cli.messages import mistake, tell
from shrinkpath.cli.settings import reference_option
from shrinkpath.report.text import printable
from shrinkpath.runtime.writing import replacing


@with_flags()
def export(
    model: flags.Model,
    csv: flags.Csv = False,
    reference: flags.Reference = None,
    sql: flags.Sql = None,
    table: flags.SqlTable = None,
    link: flags.Link = False,
    offset: flags.Offset = None,
    exposure: flags.Exposure = None,
    out: flags.OutExport = None,
) -> None:
    """Write a saved model as a table of coefficients, or as a query that predicts."""
    if csv == (sql is not None):
        raise mistake("Give one of --csv, for the coefficients, and --sql DIALECT, for a query.")
    for_sql = {"--table": table, "--link": link, "--offset": offset, "--exposure": exposure}
    for flag, value in (for_sql if csv else {"--reference": reference}).items():
        if value:
            raise mistake(f"{flag} applies only to {'--sql' if csv else '--csv'}.")
    out = None if out == "-" else out
    check_outputs({"--out": out}, [model])
    fit = load(model)
    if sql is None:
        coefficients = fit.coefficients(**reference_option(reference))
        with csv_writer(out, "coefficients") as write:
            write(coefficients)
        return
    kind = "link" if link else "mean"
    query = fit.to_sql("data" if table is None else table, sql, kind=kind, offset=offset, exposure=exposure)
    if out is None:  # a pipe may lead to a database, which needs each name and level as it is
        print("\n".join(map(printable, query.split("\n"))) if sys.stdout.isatty() else query)
        return
    with replacing(os.path.expanduser(out)) as draft:
        draft.write_text(query + "\n", encoding="utf-8", newline="")
    tell(f"Wrote the query to {out}")
