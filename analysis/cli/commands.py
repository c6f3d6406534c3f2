"""hepsift's commands, in the order of a workflow."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from hepsift.errors import HepsiftError
from hepsift.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The analysis, as a YAML file.")]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="DIR", help="Default: results/<config name>."),
]
Cores = Annotated[int | None, typer.Option("-j", "--cores", metavar="N", help="Default: all.")]
Files = Annotated[
    list[Path] | None,
    typer.Option(
        "--files", metavar="PATH", help="Replaces the config's input.files. Can be repeated."
    ),
]

_STAGES = {
    "run": "Do every stage that the config describes, and write the report.",
    "select": "Apply the objects and cuts, and count the events.",
    "scan": "Find the sequence of cuts with the best significance.",
    "train": "Train the classifiers in folds.",
    "apply": "Score the selected events.",
    "fit": "Cut on the scores, and fit their templates.",
    "report": "Write the plots and the HTML report, with all that they need.",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"hepsift {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """From ROOT ntuples to a significance. A stage reruns only if its inputs changed."""


@app.command()
def generate(
    cards: Annotated[
        list[Path], typer.Argument(metavar="CARD...", help="A YAML card for each sample.")
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR")] = Path(
        "results/generated"
    ),
    cores: Cores = None,
    events: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Replaces each card's number of events.")
    ] = None,
) -> None:
    """Generate events with Pythia 8, into DIR/<card name>.root."""
    from hepsift.simulation.generate import generate_all

    for made in generate_all(cards, output, cores, events):
        print(
            f"{made.path}: {made.events:,} events ({made.effective_events:,.0f} effective) from "
            f"{made.hard_events:,} hard events; cross section {made.cross_section_pb:.4g} pb"
        )


@app.command()
def check(config: ConfigPath, cores: Cores = None, files: Files = None) -> None:
    """Open every file and compile every expression."""
    from hepsift.analysis.stages.analysis import Analysis

    entries = Analysis.from_file(config, files=files or ()).check(cores=cores)
    print(f"{config} is valid: {len(entries)} samples, {sum(entries.values()):,} entries")


def _add_stage(name: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(
        config: ConfigPath, output: Output = None, cores: Cores = None, files: Files = None
    ) -> None:
        from hepsift.analysis.report.terminal import print_summary
        from hepsift.analysis.stages.analysis import Analysis

        analysis = Analysis.from_file(config, files=files or ())
        stage, folder = "report" if name == "run" else name, output or analysis.default_folder
        results = analysis.run(folder, stage=stage, cores=cores)
        print_summary(results, cut_flows=stage == "select" or not results["significance"])
        print(f"\nWrote {folder / ('report.html' if stage == 'report' else 'results.json')}")


for _name, _summary in _STAGES.items():
    _add_stage(_name, _summary)


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = (
        "1"  # numpy's idle threads would spin on the workers' cores
    )
    try:
        app()
    except (HepsiftError, OSError) as error:
        print(f"hepsift: error: {error}", file=sys.stderr)
        sys.exit(2)
