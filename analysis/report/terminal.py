"""The summary that a command prints."""

from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from hepsift.analysis.report import detection_tables, sections, study_tables, tables


def print_summary(results: dict[str, Any], *, cut_flows: bool) -> None:
    shown = (
        [tables.cut_flow_table(results, sample) for sample in results["cutflow"]]
        if cut_flows
        else []
    )
    shown += [tables.sample_table(results), *tables.scan_tables(results)]
    if results["models"]:
        shown.append(tables.model_table(results))
    shown += tables.region_tables(results) + study_tables.generalisation_tables(results)[:1]
    if "explanation" in results:
        shown.append(study_tables.explanation_table(results))
    shown += sections.limit_tables(results) + tables.significance_tables(results)
    shown += detection_tables.power_tables(results) + detection_tables.answer_tables(results)
    if skims := results.get("skims"):
        rows = [
            [name, f"{own['events']:,}", str(Path(own["files"][0]).parent)]
            for name, own in skims["samples"].items()
        ]
        shown.append(
            tables.Table(
                "Skims",
                ["Sample", "Events", "Folder"],
                rows + [[name, "blind", "–"] for name in skims["blind"]],
            )
        )
    _print(shown, tables.remarks(results))


def print_inference(results: dict[str, Any]) -> None:
    summary = results["inference"]
    _print(sections.answer_tables(summary, results.get("toys")), list(summary["flags"].values()))


def _print(shown: list[tables.Table], remarks: list[str]) -> None:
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
    for remark in remarks:
        console.print(Text(f"Note: {remark}", "yellow"))
