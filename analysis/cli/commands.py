"""hepsift's commands, in the order of a workflow."""

import atexit
import gc
import json
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hepsift.errors import HepsiftError
from hepsift.selections import WARM_UP
from hepsift.version import __version__
from hepsift.workers import Workers, collect_rarely

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ConfigPath = Annotated[Path, typer.Argument(metavar="CONFIG", help="The analysis, as a YAML file.")]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="DIR", help="Default: results/<file name>."),
]
Cores = Annotated[int | None, typer.Option("-j", "--cores", metavar="N", help="Default: all.")]
Files = Annotated[
    list[str] | None,
    typer.Option(
        "--files", metavar="PATH", help="Replaces the config's input.files. Can be repeated."
    ),
]
Toys = Annotated[
    int, typer.Option("--toys", min=0, metavar="N", help="Add a result from N toys per hypothesis.")
]
ToySeed = Annotated[
    int,
    typer.Option("--toy-seed", min=0, metavar="N", help="Toys of different seeds can be merged."),
]
Dask = Annotated[
    str | None,
    typer.Option(
        "--dask", metavar="ADDRESS", help="Select and score on Dask: a scheduler, or `local`."
    ),
]
Samples = Annotated[
    list[str] | None,
    typer.Option("--samples", metavar="NAMES", help="Quick look: only these, separated by commas."),
]
Fraction = Annotated[
    float,
    typer.Option("--fraction", metavar="SHARE", help="Quick look: only the start of each file."),
]
NoSystematics = Annotated[bool, typer.Option("--no-systematics", help="Quick look: without them.")]

_STAGES = {
    "run": "Do every stage that the config describes, and write the report.",
    "select": "Apply the objects and cuts, and count the events.",
    "skim": "Write the events that pass the cuts as smaller ntuples.",
    "scan": "Find the sequence of cuts with the best significance.",
    "train": "Train the classifiers in folds.",
    "apply": "Score the selected events.",
    "fit": "Cut on the scores, fit their templates, and set limits.",
    "explain": "Share the labels' and the scores' dependence among the features.",
    "detect": "Test whether the data differs from the background, without a signal model.",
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
        list[Path],
        typer.Argument(
            metavar="CARD...", help="For each sample: a YAML card, or an LHE or HepMC file."
        ),
    ],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR")] = Path(
        "results/generated"
    ),
    cores: Cores = None,
    events: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Replaces each card's number of events.")
    ] = None,
) -> None:
    """Make ntuples with Pythia 8, into DIR/<card name>.root."""
    from hepsift.simulation.generate import generate_all

    for made in generate_all(cards, output, cores, events):
        print(
            f"{made.path}: {made.events:,} events ({made.effective_events:,.0f} effective) from "
            f"{made.hard_events:,} hard events; cross section {made.cross_section_pb:.4g} pb"
        )


@app.command()
def init(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="An ntuple or a table, or a pattern.")
    ] = None,
    example: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Copy sneutrino, higgs, dimuon or four_leptons instead."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="CONFIG", help="Default: <name>.yaml."),
    ] = None,
) -> None:
    """Recognise a file's format and write a first config for it, or copy an example."""
    from hepsift.analysis.cli.examples import copy_example
    from hepsift.analysis.cli.starter import write_starter

    if file and not example:
        path, text = write_starter(file, output)
        print(text)
    elif example and not file:
        path = copy_example(example, output)
    else:
        raise HepsiftError("give either a file or --example NAME")
    print(f"Wrote {path}. Next: hepsift run {shlex.quote(str(path))}", file=sys.stderr)


@app.command()
def schema(
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the reference of all keys instead.")
    ] = False,
) -> None:
    """Print the JSON Schema of a config, for editors."""
    from hepsift.config.reference import json_schema, markdown_reference

    print(markdown_reference() if markdown else json.dumps(json_schema(), indent=1))


def _early_workers(cores: int | None) -> Workers:
    """ROOT starts while the config's libraries load. The workers end with this process."""
    workers = Workers(cores)
    workers.start_early(WARM_UP)
    return workers


@app.command()
def check(config: ConfigPath, cores: Cores = None, files: Files = None) -> None:
    """Open every file and compile every expression."""
    workers = _early_workers(cores)
    from hepsift.analysis.stages.analysis import Analysis

    entries = Analysis.from_file(config, files=files or ()).check(cores=workers)
    print(f"{config} is valid: {len(entries)} samples, {sum(entries.values()):,} entries")


def _add_stage(name: str, summary: str) -> None:
    @app.command(name, help=summary)
    def command(
        config: ConfigPath,
        output: Output = None,
        cores: Cores = None,
        files: Files = None,
        dask: Dask = None,
        samples: Samples = None,
        fraction: Fraction = 1.0,
        no_systematics: NoSystematics = False,
        toys: Toys = 0,
        seed: ToySeed = 0,
    ) -> None:
        workers = _early_workers(cores)
        from hepsift.analysis.report.terminal import print_summary
        from hepsift.analysis.stages.analysis import Analysis

        names = [name.strip() for listed in samples or () for name in listed.split(",")]
        analysis = Analysis.from_file(
            config,
            files=files or (),
            samples=names,
            fraction=fraction,
            systematics=not no_systematics,
        )
        stage, folder = "report" if name == "run" else name, output or analysis.default_folder
        results = analysis.run(
            folder, stage=stage, cores=workers, dask=dask, toys=toys, toy_seed=seed
        )
        answered = results["significance"] or "detection" in results
        print_summary(results, cut_flows=stage == "select" or not answered)
        written = "report.html" if stage in ("report", "explain", "detect") else "results.json"
        print(f"\nWrote {folder / written}")


for _name, _summary in _STAGES.items():
    _add_stage(_name, _summary)


def _choice(name: str, summary: str) -> Any:
    return typer.Option(name, metavar="NAME", help=summary)


@app.command()
def infer(
    path: Annotated[
        Path, typer.Argument(metavar="WORKSPACE", help="A ROOT file, HS3 JSON or pyhf JSON.")
    ],
    output: Output = None,
    cores: Cores = None,
    patches: Annotated[
        list[Path] | None,
        typer.Option(
            "-p", "--patch", metavar="PATH", help="A JSON Patch or a patch set. Can be repeated."
        ),
    ] = None,
    patch_name: Annotated[str | None, _choice("--patch-name", "Picks from a patch set.")] = None,
    workspace: Annotated[str | None, _choice("--workspace", "Picks from a ROOT file.")] = None,
    model: Annotated[
        str | None, _choice("--model", "A ModelConfig, or a pyhf measurement.")
    ] = None,
    data: Annotated[str | None, _choice("--data", "A data set. Default: the observed one.")] = None,
    poi: Annotated[str | None, _choice("--poi", "The parameter of interest.")] = None,
    toys: Toys = 0,
    seed: ToySeed = 0,
) -> None:
    """Fit any workspace to its observed data: limits, significance and diagnostics."""
    from hepsift.analysis.inference.reading import ModelFile
    from hepsift.analysis.report.terminal import print_inference
    from hepsift.analysis.stages.foreign import infer_file

    chosen = ModelFile(path, tuple(patches or ()), patch_name, workspace, model, data, poi)
    folder = output or Path("results") / path.stem
    print_inference(infer_file(chosen, folder, toys=toys, seed=seed, cores=cores))
    print(f"\nWrote {folder / 'report.html'}")


def main() -> None:
    # numpy's idle threads would spin on the workers' cores, and pydantic search every package.
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "PYDANTIC_DISABLE_PLUGINS": "1"}
    collect_rarely()
    atexit.register(gc.freeze)  # else the exit begins with a search of all objects
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # for an ASCII terminal
    try:
        app()
    except (HepsiftError, OSError) as error:
        # A name from a file can hold line breaks and terminal codes.
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(error))
        print(f"hepsift: error: {text}", file=sys.stderr)
        sys.exit(2)
