"""The cut flows as a CSV table and as LaTeX."""

import csv
import io
from pathlib import Path
from typing import Any

from hepsift.analysis.report.latex import write_latex
from hepsift.analysis.report.tables import with_error
from hepsift.storage import write_text


def write_cut_flows(results: dict[str, Any], folder: Path) -> list[Path]:
    flows, paths = results["cutflow"], [folder / "cutflow.csv", folder / "cutflow.tex"]
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["sample", "cut", "events", "yield", "error"])
    for sample, rows in flows.items():
        table.writerows(
            [_as_text(sample), _as_text(r["cut"]), r["events"], r["yield"], r["error"]]
            for r in rows
        )
    write_text(paths[0], text.getvalue())

    cuts = list(dict.fromkeys(row["cut"] for rows in flows.values() for row in rows))
    cells = [
        {row["cut"]: with_error(row["yield"], row["error"]) for row in rows}
        for rows in flows.values()
    ]
    corner = "Quick look" if "quick_look" in results else ""
    write_latex(
        [corner, *flows], [[cut, *(own.get(cut, "") for own in cells)] for cut in cuts], paths[1]
    )
    return paths


def _as_text(name: str) -> str:
    """A spreadsheet would run it as a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
