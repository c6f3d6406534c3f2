"""The tables that the report and the terminal both show."""

from dataclasses import dataclass
from typing import Any

_MODEL_METHODS = {"cut": "score cut", "fit": "template fit", "combined": "fit of shape and yield"}

_OTHER_METHODS = {
    "selection": "selection alone",
    "cut_scan": "cut scan",
    "likelihood": "the declared likelihood",
}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    wide: bool = False


def method_name(method: str) -> str:
    if method in _OTHER_METHODS:
        return _OTHER_METHODS[method]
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
    others = {s: z for s, z in results["significance"].items() if s not in results["shown_signals"]}
    for signal, methods in results["significance"].items():
        if signal in others:
            continue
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
    if others:
        methods = dict.fromkeys(method for z in others.values() for method in z)
        rows = [
            [method_name(m), *(f"{z[m]:.2f}" if m in z else "–" for z in others.values())]
            for m in methods
        ]
        tables.append(
            Table("Expected z for the other signals", ["Method", *others], rows, wide=True)
        )
    return tables


def _basis(details: dict[str, Any]) -> str:
    if "background" in details:
        background = with_error(details["background"], details["background_error"])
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
            else [f"{last['events']:,}", with_error(last["yield"], last["error"])]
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
        wide=True,
    )


def region_tables(results: dict[str, Any]) -> list[Table]:
    regions = results.get("regions", {})
    if len(regions) < 2:
        return []
    rows = [
        [
            name,
            *(
                with_error(r["samples"][name]["yield"], r["samples"][name]["error"])
                for r in regions.values()
            ),
        ]
        for name in next(iter(regions.values()))["samples"]
    ]
    if any("data" in region for region in regions.values()):
        rows.append(
            ["data", *(f"{r['data']:,}" if "data" in r else "blind" for r in regions.values())]
        )
    header = ["Sample", *(f"{name} ({region['role']})" for name, region in regions.items())]
    return [Table("Regions", header, rows, wide=True)]


def cut_flow_table(results: dict[str, Any], sample: str) -> Table:
    flow = results["cutflow"][sample]
    rescaled = "raw_yield" in flow[0]
    rows = [
        [
            row["cut"],
            f"{row['events']:,}",
            with_error(row["yield"], row["error"]),
            *([number(row["raw_yield"])] if rescaled else []),
        ]
        for row in flow
    ]
    note = "Blind: events that pass every cut are in no row." * results["samples"][sample]["blind"]
    return Table(sample, ["Cut", "Events", "Yield", *["Raw yield"] * rescaled], rows, note)


def with_error(value: float, error: float) -> str:
    return f"{number(value)} ± {number(float(format(error, '.2g')))}"


def model_table(results: dict[str, Any]) -> Table:
    rows = [
        [
            name,
            ", ".join(model["trained_on"])
            if len(model["trained_on"]) < 4
            else f"{len(model['trained_on'])} signals",
            f"{model['auc']:.4f}",
            f"{model['training_auc']:.4f}" if model["trained_on"] else "–",
            _size(model),
        ]
        for name, model in results["models"].items()
    ]
    return Table(
        "Classifiers", ["Model", "Trained on", "AUC", "Training AUC", "Size"], rows, wide=True
    )


def _size(model: dict[str, Any]) -> str:
    if not model["trained_on"]:
        return f"from {model['settings']['file']}"
    rounds, settings = (
        "–".join(map(str, sorted({min(model["rounds"]), max(model["rounds"])}))),
        model["settings"],
    )
    if "tuning" in model:
        return f"tuned, {rounds} {'trees' if model['kind'] == 'xgboost' else 'epochs'}"
    if model["kind"] == "xgboost":
        return f"{rounds} trees of depth {settings['max_depth']}"
    return (
        f"{settings['members']} × "
        * (settings["members"] > 1)
        + f"{'-'.join(map(str, settings['layers']))} units, "
        f"batch {settings['batch_size']}, {rounds} epochs"
    )


def scan_tables(results: dict[str, Any]) -> list[Table]:
    tables = []
    for signal, methods in results["details"].items():
        if "cut_scan" in methods and signal in results["shown_signals"]:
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
    for signal, methods in results["details"].items():
        if few := [
            method_name(m)
            for m, found in methods.items()
            if found["low_counts"] and m != "likelihood"
        ]:
            failures.append(
                f"For {signal}, too few background events are expected for the asymptotic z "
                f"of: {'; '.join(few)}."
            )
        for method, found in methods.items():
            for fit in found, found.get("observed", {}):
                if pinned := fit.get("nuisances_at_limit"):
                    failures.append(
                        f"For {signal} by {method_name(method)}, {', '.join(pinned)} ended at "
                        "a limit, so its z is doubtful."
                    )
    summaries = results.get("likelihood", {})
    failures += [
        f"For {signal}: {flag}" for signal, s in summaries.items() for flag in s["flags"].values()
    ]
    failures += [note for summary in summaries.values() for note in summary["notes"]]
    return list(dict.fromkeys(failures + results["notes"]))
