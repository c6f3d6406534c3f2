"""`hepsift infer`: the inference on a likelihood that was made elsewhere."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from hepsift.analysis.inference.likelihood import Data, Likelihood
from hepsift.analysis.inference.reading import ModelFile
from hepsift.analysis.inference.summary import Display, Inference, infer
from hepsift.analysis.inference.toys import Toys
from hepsift.analysis.report.inference_plots import inference_figures
from hepsift.analysis.report.page import render_page
from hepsift.analysis.report.sections import inference_sections
from hepsift.analysis.stages.outcomes import attempt
from hepsift.analysis.stages.ownership import FORMAT, claimed, earlier_results
from hepsift.analysis.stages.records import Records
from hepsift.errors import HepsiftError, NoResult
from hepsift.libraries import library_versions
from hepsift.progress import showing
from hepsift.storage import checksum, digest, write_json, write_text
from hepsift.version import __version__
from hepsift.workers import Task, Workers


def infer_file(
    model: ModelFile, folder: Path, *, toys: int = 0, seed: int = 0, cores: int | None = None
) -> dict[str, Any]:
    inputs = {str(path): checksum(path) for path in (model.path, *model.patches)}
    results_path, page = folder / "results.json", folder / "report.html"
    if (earlier := earlier_results(folder)) and "inference" not in earlier:
        raise HepsiftError(
            f"{results_path} holds something else, and would be overwritten. Choose another -o"
        )
    choices = {key: value for key, value in asdict(model).items() if key not in ("path", "patches")}
    identity = digest(list(inputs.values()), list(choices.values()))
    with claimed(folder, [results_path, page], map(Path, inputs)), Workers(cores) as workers:
        with showing("fit"):
            [inference] = workers.run([Task(f"fitting {model.path}", partial(_infer, model))])
        summary = inference.summary
        results: dict[str, Any] = {
            "format": FORMAT,
            "hepsift": __version__,
            "title": model.path.name,
            "versions": library_versions(),
            "inputs": inputs,
            "choices": choices,
            "inference": summary,
        }
        if toys:
            limits = [*summary["limit"]["expected"], summary["limit"]["observed"]]
            drawn = Toys(
                partial(_open, model),
                identity[:12],
                inference.background,
                folder / "toys",
                toys,
                seed,
            )
            results["toy_seed"] = seed
            results["toys"] = attempt(partial(drawn.run, limits, workers))
        [figures] = workers.run(
            [Task("drawing", partial(inference_figures, summary, "", folder / "plots"))]
        )
        write_text(
            page,
            render_page(results, inference_sections(summary, results.get("toys"), figures)),
        )
        write_json(results_path, results)
        # The record lets the next run remove the plots that it no longer draws.
        Records(folder, {"infer": identity}).save("infer", {}, [figure.path for figure in figures])
    return results


def _open(model: ModelFile) -> tuple[Likelihood, Data]:
    opened = model.open()
    return opened.likelihood, opened.observed


def _infer(model: ModelFile) -> Inference:
    opened = model.open()
    likelihood = opened.likelihood
    try:
        return infer(
            likelihood,
            opened.observed,
            Display(likelihood, likelihood.counts(opened.observed.events), opened.samples),
        )
    except NoResult as error:
        raise HepsiftError(f"{model.path} gives no result: {error}") from None
