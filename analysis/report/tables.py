"""The tables that the report and the terminal both show."""

from dataclasses import dataclass
from typing import Any

_MODEL_METHODS = {"cut": "score cut", "fit": "template fit", "combined": "fit of shape and yield"}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def method_name(method: str) -> str:
    if method in ("selection", "cut_scan"):
        return {"selection": "selection alone", "cut_scan": "cut scan"}[method]
    model, _, kind = method.rpartition("_")
    return f"{model}: {_MODEL_METHODS[kind]}"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def significance_tables(results: dict[str, Any]) -> list[Table]:
    note = (
        "z includes the simulation's statistical uncertainty; "
        "ideal z takes backgrounds and templates as exact."
    )
    tables = []
    for signal, methods in results["significance"].items():
        rows = [
            [
                method_name(method),
                f"{z:.2f}",
                f"{results['significance_ideal'][signal][method]:.2f}",
                _basis(results["details"][signal][method]),
            ]
            for method, z in methods.items()
        ]
        tables.append(
            Table(
                f"Expected significance for {signal}",
                ["Method", "z", "Ideal z", "From"],
                rows,
                note,
            )
        )
        note = ""
        observed = {
            method: found["observed"]
            for method, found in results["details"][signal].items()
            if "observed" in found
        }
        rows = [
            [method_name(m), f"{fit['z']:.2f}", _basis(fit)]
            for m, fit in observed.items()
            if "z" in fit
        ]
        if rows:
            tables.append(
                Table(f"Observed significance for {signal}", ["Method", "z", "From"], rows)
            )
    return tables


def _basis(details: dict[str, Any]) -> str:
    if "interval" not in details:
        background = _with_error(details["background"], details["background_error"])
        return f"S = {number(details['signal'])}, B = {background}"
    symbol, value = ("α", details["alpha"]) if "alpha" in details else ("μ", details["mu"])
    low, high = details["interval"]
    return f"{symbol} = {value:.3g}, 95%: {low:.3g} to {high:.3g}"


def sample_table(results: dict[str, Any]) -> Table:
    rescaled = any(sample["raw_yield"] != sample["yield"] for sample in results["samples"].values())
    rows = []
    for name, sample in results["samples"].items():
        first, last = results["cutflow"][name][0], results["cutflow"][name][-1]
        selected = (
            ["blind", "blind"]
            if sample["blind"]
            else [f"{last['events']:,}", _with_error(last["yield"], last["error"])]
        )
        rows.append(
            [
                name,
                sample["role"],
                f"{first['events']:,}",
                *selected,
                *[number(sample["raw_yield"])] * rescaled,
            ]
        )
    header = ["Sample", "Role", "Events", "Selected", "Yield", *["Raw yield"] * rescaled]
    return Table(
        "Samples",
        header,
        rows,
        "The raw yield is the one before normalising to a stated yield." * rescaled,
    )


def cut_flow_table(results: dict[str, Any], sample: str) -> Table:
    flow = results["cutflow"][sample]
    rescaled = "raw_yield" in flow[0]
    rows = [
        [
            row["cut"],
            f"{row['events']:,}",
            _with_error(row["yield"], row["error"]),
            *([number(row["raw_yield"])] if rescaled else []),
        ]
        for row in flow
    ]
    note = "Blind: events that pass every cut are in no row." * results["samples"][sample]["blind"]
    return Table(sample, ["Cut", "Events", "Yield", *["Raw yield"] * rescaled], rows, note)


def _with_error(value: float, error: float) -> str:
    return f"{number(value)} ± {number(float(format(error, '.2g')))}"


def model_table(results: dict[str, Any]) -> Table:
    rows = [
        [
            name,
            ", ".join(model["trained_on"]),
            f"{model['auc']:.4f}",
            f"{model['training_auc']:.4f}",
            _size(model),
        ]
        for name, model in results["models"].items()
    ]
    return Table("Classifiers", ["Model", "Trained on", "AUC", "Training AUC", "Size"], rows)


def _size(model: dict[str, Any]) -> str:
    rounds, settings = (
        "–".join(map(str, sorted({min(model["rounds"]), max(model["rounds"])}))),
        model["settings"],
    )
    if model["kind"] == "xgboost":
        return f"{rounds} trees of depth {settings['max_depth']}"
    return (
        f"{'-'.join(map(str, settings['layers']))} units, "
        f"batch {settings['batch_size']}, {rounds} epochs"
    )


def scan_tables(results: dict[str, Any]) -> list[Table]:
    tables = []
    for signal, methods in results["details"].items():
        if "cut_scan" in methods:
            rows = [
                [
                    f"{cut['variable']} {cut['operator']} {str(cut['value']).removesuffix('.0')}"
                    + " or missing" * cut["keeps_missing"],
                    f"{cut['z']:.2f}",
                ]
                for cut in methods["cut_scan"]["cuts"]
            ]
            note = "These z are on the events that chose the cuts, so they overstate the reach."
            note = note if rows else "No cut improves on the selection."
            tables.append(
                Table(
                    f"Cuts for {signal}, tuned on all events", ["Cut", "Ideal z so far"], rows, note
                )
            )
    return tables


def remarks(results: dict[str, Any]) -> list[str]:
    failures = [
        f"No result for {signal} by {method_name(method)}: {reason}."
        for signal, methods in results["failed"].items()
        for method, reason in methods.items()
    ]
    failures += [
        f"No observed result for {signal} by {method_name(method)}: {found['observed']['failed']}."
        for signal, methods in results["details"].items()
        for method, found in methods.items()
        if "failed" in found.get("observed", {})
    ]
    return failures + results["notes"]
