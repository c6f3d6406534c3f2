"""A likelihood and its results in the formats of other tools."""

import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hepsift.analysis.inference.histfactory import OBSERVED, safe_name
from hepsift.analysis.inference.likelihood import Likelihood
from hepsift.analysis.inference.reading import workspace_from_hs3
from hepsift.analysis.statistics.specification import Specification
from hepsift.errors import NoResult
from hepsift.storage import write_json, write_text
from hepsift.trees import writing_objects

# What pyhf's optimisers can cope with.
_PYHF_LIMITS = {"normfactor": [0, 100], "normsys": [-10, 10], "histosys": [-10, 10]}


def write_pyhf(specification: Specification, largest_strength: float, path: Path) -> None:
    """pyhf has no shared Poisson constraint, so the backgrounds' bin factors become Gaussian."""
    plain = json.loads(json.dumps(specification))
    del plain["clip"]
    kinds = {}
    for sample in (sample for channel in plain["channels"] for sample in channel["samples"]):
        for modifier in sample["modifiers"]:
            modifier.pop("constraint", None)
            kinds[modifier["name"]] = modifier["type"]
    config = plain["measurements"][0]["config"]
    for parameter in config["parameters"]:
        is_interest = parameter["name"] == config["poi"]
        parameter["bounds"] = [
            [0, largest_strength] if is_interest else _PYHF_LIMITS[kinds[parameter["name"]]]
        ]
    write_json(path, plain)


def write_hs3(likelihood: Likelihood, path: Path) -> None:
    """ROOT's export can drop part of a model and still report success, so it is read back."""
    import ROOT

    likelihood.use(likelihood.measured())
    likelihood.set({})
    try:
        content = json.loads(
            str(ROOT.RooJSONFactoryWSTool(likelihood.workspace).exportJSONtoString())
        )
        copy = workspace_from_hs3(content)
    except Exception as error:  # PyROOT turns each C++ exception into a class of its own
        raise NoResult(str(error).splitlines()[-1].strip()) from None

    def rise(workspace: Any) -> float:
        """Of the negative log-likelihood, when every parameter moves."""
        nll = workspace["model"].createNLL(workspace.data(OBSERVED))
        ROOT.SetOwnership(nll, True)
        before = nll.getVal()
        for index, (name, value) in enumerate(likelihood.initial.items()):
            if variable := workspace.var(name):
                variable.setVal(
                    value + min(likelihood.steps[name], 0.1) * (1 + index % 7) * (1 if value else 3)
                )
        return nll.getVal() - before

    agrees = np.isclose(rise(likelihood.workspace), rise(copy), rtol=1e-5, atol=1e-6)
    likelihood.set({})
    if not agrees:
        raise NoResult("ROOT's export does not read back as the same likelihood")
    write_json(path, content)


def write_datacard(
    specification: Specification, signal: str, comment: str, folder: Path
) -> list[Path]:
    """Each bin of a histogram is a bin of the fit. Statistical errors go to autoMCStats."""
    card, shapes = folder / "datacard.txt", folder / "shapes.root"
    histograms: dict[str, tuple[Any, Any]] = {}
    columns, effects, rates = [], dict[str, dict[int, str]](), []
    backgrounds: dict[str, int] = {}
    samples = [
        (channel["name"], sample)
        for channel in specification["channels"]
        for sample in channel["samples"]
    ]
    shaped = {
        m["name"] for _, sample in samples for m in sample["modifiers"] if m["type"] == "histosys"
    }
    for column, (region, sample) in enumerate(samples):
        region, process, nominal = (
            safe_name(region),
            safe_name(sample["name"]),
            np.array(sample["data"]),
        )
        number = (
            0 if sample["name"] == signal else backgrounds.setdefault(process, len(backgrounds) + 1)
        )
        columns.append([region, process, str(number), "-1"])
        by_kind: dict[str, dict[str, Any]] = {}
        for modifier in sample["modifiers"]:
            by_kind.setdefault(modifier["type"], {})[modifier["name"]] = modifier["data"]
        errors = next(iter((by_kind.get("staterror") or by_kind["shapesys"]).values()))
        histograms[f"{region}__{process}"] = nominal, errors
        totals, varied = by_kind.get("normsys", {}), by_kind.get("histosys", {})
        for name in totals | varied:
            total = totals.get(name, {"hi": 1, "lo": 1})
            effects.setdefault(name, {})[column] = (
                "1" if name in shaped else f"{total['lo']:.8g}/{total['hi']:.8g}"
            )
            for side, suffix in (("hi", "Up"), ("lo", "Down")) if name in shaped else ():
                shape = np.array(varied[name][f"{side}_data"]) if name in varied else nominal
                histograms[f"{region}__{process}__{safe_name(name)}{suffix}"] = (
                    shape * total[side],
                    errors,
                )
        free = by_kind.get("normfactor", {}) if number else {}
        rates += [f"{safe_name(name)} rateParam {region} {process} 1 [0,100]" for name in free]
    observed = {
        safe_name(entry["name"]): np.array(entry["data"]) for entry in specification["observations"]
    }
    histograms |= {
        f"{region}__data_obs": (data, np.sqrt(data)) for region, data in observed.items()
    }

    rows = [
        [title, "", *row]
        for title, row in zip(
            ("bin", "process", "process", "rate"), zip(*columns, strict=True), strict=True
        )
    ]
    rows += [
        [
            safe_name(name),
            "shape" if name in shaped else "lnN",
            *(found.get(c, "-") for c in range(len(columns))),
        ]
        for name, found in effects.items()
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [" ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    rule = "-" * 60
    lines = [
        f"# {comment}", "imax *", "jmax *", "kmax *", rule,
        f"shapes * * {shapes.name} $CHANNEL__$PROCESS $CHANNEL__$PROCESS__$SYSTEMATIC", rule,
        f"bin {' '.join(observed)}", f"observation {' '.join(['-1'] * len(observed))}", rule,
        *table[:4], rule, *table[4:], *rates, "* autoMCStats 0 1",
    ]  # fmt: skip
    _write_histograms(histograms, shapes)
    write_text(card, "\n".join(lines) + "\n")
    return [card, shapes]


def _write_histograms(histograms: dict[str, tuple[Any, Any]], path: Path) -> None:
    import ROOT

    with writing_objects(path) as store:
        for name, (contents, errors) in histograms.items():
            histogram = ROOT.TH1D(name, name, len(contents), 0, len(contents))
            histogram.SetDirectory(ROOT.nullptr)
            for number, (content, error) in enumerate(zip(contents, errors, strict=True), 1):
                histogram.SetBinContent(number, content)
                histogram.SetBinError(number, error)
            store(histogram, name)


def write_hepdata(summary: dict[str, Any], title: str, folder: Path) -> list[Path]:
    """A submission with each region's yields, and the limits."""

    def column(name: str, values: list[float], errors: list[float] | None = None) -> dict[str, Any]:
        entries: list[dict[str, Any]] = [{"value": value} for value in values]
        for entry, error in zip(entries, errors or [], strict=False):
            entry |= {"errors": [{"symerror": error, "label": "total"}]} if error > 0 else {}
        return {"header": {"name": name}, "values": entries}

    tables = {}
    for name, region in summary["regions"].items():
        stage = "postfit" if "postfit" in region else "prefit"
        fit, edges = region[stage], region["edges"]
        bins = [{"low": low, "high": high} for low, high in pairwise(edges)]
        columns = [column("Data", region["data"])] if "data" in region else []
        columns += [column(process, values) for process, values in fit["backgrounds"].items()]
        columns += [
            column("Total", fit["total"], fit["error"]),
            column("Nominal signal", region["prefit"]["signal"]),
        ]
        axis = {"header": {"name": region.get("variable") or "bin"}, "values": bins}
        tables[f"Yields in {name}"] = (
            f"Events in region {name}, {stage}. The outer bins hold the overflow.",
            axis,
            columns,
        )
    limit = summary["limit"]
    kinds = [
        f"expected {band}" for band in ("-2 sigma", "-1 sigma", "median", "+1 sigma", "+2 sigma")
    ]
    values = dict(zip(kinds, limit["expected"], strict=True)) | (
        {"observed": limit["observed"]} if "observed" in limit else {}
    )
    axis = {"header": {"name": "Limit"}, "values": [{"value": kind} for kind in values]}
    tables["Limits"] = (
        "95% CLs upper limits on the signal strength.",
        axis,
        [column(summary["poi"], list(values.values()))],
    )

    documents: list[dict[str, Any]] = [{"comment": title}]
    paths = [folder / f"table{number}.yaml" for number in range(1, len(tables) + 1)]
    for path, (name, (description, axis, columns)) in zip(paths, tables.items(), strict=True):
        write_text(
            path, yaml.safe_dump({"independent_variables": [axis], "dependent_variables": columns})
        )
        keywords = [{"name": "observables", "values": ["N"]}]
        documents.append(
            {
                "name": name[:64],
                "description": description,
                "keywords": keywords,
                "data_file": path.name,
            }
        )
    write_text(folder / "submission.yaml", yaml.safe_dump_all(documents))
    return [*paths, folder / "submission.yaml"]
