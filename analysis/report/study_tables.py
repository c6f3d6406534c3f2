"""Tables of the studies around the answer: other signals, tuning, variations and explanations."""

from typing import Any

from hepsift.analysis.report.tables import Table, method_name, number

_SCENARIOS = {"own_yields": "at its own yield", "equal_yields": "scaled to the reference's yield"}


def _pair(result: dict[str, Any] | None) -> str:
    return f"{result['z']:.1f} ({result['z_ideal']:.1f})" if result and "z" in result else "–"


def generalisation_tables(results: dict[str, Any]) -> list[Table]:
    study = results.get("generalisation")
    if not study:
        return []
    models = dict.fromkeys(
        model for found in study["signals"].values() for model in found["models"]
    )
    parametrised = [m for m in models if results["models"][m]["settings"]["parameters"]]
    note = (
        f"Cuts, score cuts and templates are those of {study['reference']}. α is fitted to Asimov "
        "data, with its 95% interval. z has the simulation's statistical uncertainty and no "
        "systematic one; the ideal z is in brackets."
    )
    if parametrised:
        names = ", ".join(parametrised)
        note += f" {names}: each signal's own; * marks one left out of the training."
    tables: list[Table] = []
    for scenario, words in _SCENARIOS.items():
        rows = []
        for signal in _signals(results):
            found = study["signals"].get(signal)
            if not found:
                reason = results["failed"].get(signal, {}).get("selection")
                rows.append([signal, "–", reason or "no events", *["–"] * 4])
                continue
            cuts, first = _pair(found.get("cuts", {}).get(scenario)), True
            for model, result in found["models"].items():
                name = model + "*" * (
                    model in parametrised and not result.get("trained_on_it", True)
                )
                if fit := result.get(scenario):
                    low, high = fit["interval"]
                    cells = [
                        f"{fit['alpha']:.4f} ({low:.4f} to {high:.4f})",
                        _pair(fit["fit"]),
                        _pair(fit["cut"]),
                    ]
                else:
                    cells = [result["failed"], "–", "–"]
                truth = f"{fit['true_alpha']:.4f}" if fit else ""
                rows.append([signal * first, truth * first, name, *cells, cuts * first])
                first = False
            if first:
                rows.append([signal, *["–"] * 5, cuts])
        header = ["Signal", "True α", "Model", "Fitted α", "z, fit", "z, score cut", "z, cuts"]
        tables.append(Table(f"Each signal {words}", header, rows, note * (not tables), wide=True))
    return tables


def _signals(results: dict[str, Any]) -> list[str]:
    samples = results["samples"].values()
    return list(
        dict.fromkeys(sample["process"] for sample in samples if sample["role"] == "signal")
    )


def tuning_tables(results: dict[str, Any]) -> list[Table]:
    def cell(value: Any) -> str:
        return (
            "-".join(map(str, value))
            if isinstance(value, list)
            else f"{value:.3g}"
            if isinstance(value, float)
            else str(value)
        )

    tables = []
    for name, model in results["models"].items():
        if folds := model.get("tuning"):
            best = [min(trials, key=lambda trial: trial["loss"]) for trials in folds]
            rows = [
                [key, *(cell(trial["settings"][key]) for trial in best)]
                for key in best[0]["settings"]
            ]
            rows.append(["loss", *(f"{trial['loss']:.4f}" for trial in best)])
            rows.append(["loss before tuning", *(f"{trials[0]['loss']:.4f}" for trials in folds)])
            note = (
                f"The best of {len(folds[0])} trials, cross-validated within each "
                "fold's training events."
            )
            tables.append(
                Table(
                    f"Tuned settings of {name}", ["Fold", *map(str, range(len(folds)))], rows, note
                )
            )
    return tables


def variation_tables(results: dict[str, Any]) -> list[Table]:
    tables: list[Table] = []
    for signal, models in results.get("signal_variations", {}).items():
        rows = [
            [
                label,
                f"{change['yield']:+.1%}",
                *(f"{m[label]['alpha']:+.2%}" for m in models.values()),
            ]
            for label, change in next(iter(models.values())).items()
        ]
        note = (
            "The change of α comes from the shape alone: nominal templates fit the varied "
            "signal, at the nominal yield."
        )
        header = ["Variation", "Yield", *(f"α, {model}" for model in models)]
        tables.append(
            Table(f"Variations of {signal}", header, rows, note * (not tables), wide=True)
        )
    return tables


def projection_tables(results: dict[str, Any]) -> list[Table]:
    tables = []
    for name, projection in results.get("projections", {}).items():
        for signal, points in projection["signals"].items():
            processes = dict.fromkeys(process for point in points for process in point["yields"])
            methods = dict.fromkeys(
                method for point in points for method in (*point["z"], *point["failed"])
            )
            rows = [
                [f"Yield of {p}", *(number(point["yields"].get(p, 0)) for point in points)]
                for p in processes
            ]
            rows += [
                [
                    method_name(m),
                    *(_pair({k: p[k][m] for k in ("z", "z_ideal") if m in p[k]}) for p in points),
                ]
                for m in methods
            ]
            header = [
                "z (ideal z)",
                *(f"{value:g} {projection['unit']}".strip() for value in projection["values"]),
            ]
            note = (
                "A dash means that too little simulated background is left for that method."
                * any(p["failed"] for p in points)
            )
            tables.append(Table(f"{signal} against {name}", header, rows, note, wide=True))
    return tables


def shapley_targets(explanation: dict[str, Any]) -> dict[str, Any]:
    scores = {f"ADP, {model}": values for model, values in explanation["models"].items()}
    return {"ADL": explanation["labels"]} | scores


def explanation_table(results: dict[str, Any]) -> Table:
    found = results["explanation"]
    targets = shapley_targets(found)
    order = sorted(range(len(found["features"])), key=lambda index: -found["labels"]["mean"][index])
    rows = [
        [found["features"][i], *(f"{t['mean'][i]:.4f}" for t in targets.values())] for i in order
    ]
    error = max(max(target["sampling_error"]) for target in targets.values())
    method = "Exact" if found["exact"] else f"Sampled, with a standard error of at most {error:.2g}"
    note = (
        "Each feature's share of the distance correlation with the labels (ADL) or a score "
        f"(ADP). {method}. "
        f"Means of {len(found['labels']['draws'])} draws of {found['events']:,} events, half "
        "of them signal."
    )
    return Table(f"Shapley values for {found['signal']}", ["Feature", *targets], rows, note)
