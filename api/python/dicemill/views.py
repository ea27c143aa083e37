"""A result as a table: for pandas, and for a notebook."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from .result import Result

if TYPE_CHECKING:
    import pandas

MOST_ROWS = 60


def as_frame(result: Result) -> "pandas.DataFrame":
    import pandas

    rows = [
        (*point.parameters.values(), name, *point[name])
        for point in result.points
        for name in result.names
    ]
    index = [*result.points[0].parameters, "name"]
    # By position, since a parameter may be called `mean` or `name` too.
    frame = pandas.DataFrame(rows).set_index(list(range(len(index))))
    return frame.rename_axis(index=index).set_axis(["mean", "error"], axis="columns")


def _row(cell: str, texts: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{cell}>{escape(str(text))}</{cell}>" for text in texts) + "</tr>"


def as_html(result: Result) -> str:
    if result.sweep:
        names = result.names[:MOST_ROWS]
        head = [*result.sweep, *names, "status"]
        count = len(result.points)
        rows = [
            [
                *(f"{value:.10g}" for value in point.parameters.values()),
                *(point[name] for name in names),
                point.status,
            ]
            for point in result.points[:MOST_ROWS]
        ]
    else:
        head = ["", "mean ± error"]
        count = len(result.names)
        rows = [[name, result[name]] for name in result.names[:MOST_ROWS]]

    way = "as machine code" if result.compiled else "not compiled"
    notes = [
        f"{result.status}: {result.sample_count:,} samples in {result.seconds:.3g} s, {way}, "
        f"method {result.method}, seed {result.seed}"
    ]
    if count > MOST_ROWS or len(result.names) > MOST_ROWS:
        notes.append("There is more than is shown; to_pandas() has it all.")
    if result.histograms:
        notes.append(f"histograms: {', '.join(result.histograms)}")
    notes += [f"warning: {text}" for text in result.warnings]
    table = _row("th", head) + "".join(_row("td", row) for row in rows)
    return f"<table>{table}</table>" + "".join(f"<p>{escape(note)}</p>" for note in notes)
