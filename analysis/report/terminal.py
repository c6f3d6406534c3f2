"""The summary that a command prints."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from hepsift.analysis.report import tables


def print_summary(results: dict[str, Any], *, cut_flows: bool) -> None:
    shown = (
        [tables.cut_flow_table(results, sample) for sample in results["cutflow"]]
        if cut_flows
        else []
    )
    shown += [tables.sample_table(results), *tables.scan_tables(results)]
    if results["models"]:
        shown.append(tables.model_table(results))
    shown += tables.significance_tables(results)

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    for table in shown:
        console.print(Text(f"\n{table.title}", "bold"))
        columns = [
            Column(Text(name), justify="right" if index else "left", overflow="fold")
            for index, name in enumerate(table.header)
        ]
        drawn = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
        for row in table.rows:
            drawn.add_row(*map(Text, row))
        console.print(*[drawn] * bool(table.rows), *[Text(table.note, "dim")] * bool(table.note))
    for remark in tables.remarks(results):
        console.print(Text(f"Note: {remark}", "yellow"))
