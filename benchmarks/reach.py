"""How much more significance does one model give than the better of others, in a finished run?

./run python benchmarks/reach.py RESULTS SIGNAL MODEL RIVAL...

The uncertainty is the spread over resamples of the scored events. It leaves out that of training.
"""

import json
import sys
from pathlib import Path

import numpy as np
import uproot

from hepsift.analysis.statistics.fit import ProfileFit
from hepsift.analysis.statistics.templates import build_templates
from hepsift.analysis.statistics.workspace import build_workspace

RESAMPLES = 50


def significances(signal: dict, background: dict, model: str) -> list[float]:
    """Of the fit of shape and yield: with the simulation's uncertainty, and ideal."""
    templates = build_templates(
        signal[model], background[model], signal["weight"], background["weight"]
    )
    built = build_workspace(templates, "reach")
    return [
        ProfileFit(built, "combined", templates.asimov(), exact_templates=exact).z
        for exact in (False, True)
    ]


def ratios(classes: list[dict], models: list[str]) -> np.ndarray:
    z = np.array([significances(*classes, model) for model in models])
    return z[0] / z[1:].max(axis=0)


def main() -> None:
    folder, process, *models = sys.argv[1:]
    samples = json.loads((Path(folder) / "results.json").read_text())["samples"]
    classes = []
    for key, wanted in ("process", process), ("role", "background"):
        files = {
            f"{folder}/scores/{name}.root": "Events"
            for name in samples
            if samples[name][key] == wanted
        }
        classes.append(uproot.concatenate(files, ["weight", *models], library="np"))
    random, drawn = np.random.default_rng(0), []
    for _ in range(RESAMPLES):
        rows = [random.integers(len(c["weight"]), size=len(c["weight"])) for c in classes]
        resampled = [
            {name: values[r] for name, values in c.items()}
            for c, r in zip(classes, rows, strict=True)
        ]
        drawn.append(ratios(resampled, models))
    for name, value, error in zip(
        ("z", "ideal z"), ratios(classes, models), np.std(drawn, axis=0), strict=True
    ):
        print(f"{name}: {value:.2f} ± {error:.2f}")


if __name__ == "__main__":
    main()
