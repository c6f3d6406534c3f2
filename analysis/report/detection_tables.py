"""Tables of the tests that need no signal model."""

from typing import Any

import numpy as np

from hepsift.analysis.report.tables import Table, number

_CAVEAT = (
    "A small p-value says that the data differs from the background's model, not why. Mismodelling "
    "shows as a discrepancy just as a new signal does, and no systematic uncertainty is included: "
    "run the same test in a control region to see how well the model holds. Only shapes are "
    "compared, not the total. The fraction is an estimated lower bound."
)
_NULLS = {
    "asymptotic": "Asymptotic",
    "bootstrap": "Bootstrap",
    "permutation": "Permutation",
    "in_sample": "In-sample",
}


def _span(ends: list[float]) -> str:
    return f"{ends[0]:.3f} to {ends[1]:.3f}"


def _leading_variables(found: dict[str, Any]) -> str:
    """Those whose mean gradient's band excludes zero, largest first."""
    gradient = found["subspace"] and found["subspace"]["mean_gradient"]
    if not gradient or not gradient["band"] or found["p_value"] > 0.05:
        return "–"
    value, (low, high) = np.array(gradient["value"]), np.array(gradient["band"])
    clear = [index for index in np.argsort(-np.abs(value)) if low[index] * high[index] > 0]
    return (
        ", ".join(
            f"{'higher' if value[i] > 0 else 'lower'} {found['features'][i]}" for i in clear[:3]
        )
        or "no trend"
    )


def answer_tables(results: dict[str, Any]) -> list[Table]:
    detection = results.get("detection", {})
    regions = detection.get("regions", {})
    rows = [
        [
            name,
            f"{found['events']['data']:,}",
            number(found["events"]["predicted"]),
            f"{found['p_value']:.2g}",
            f"{found['z']:.2f}",
            f"{found['signal_fraction']:.3f} ({_span(found['signal_fraction_interval'])})",
            _leading_variables(found),
        ]
        for name, found in regions.items()
    ]
    rows += [[name, "blind", *["–"] * 5] for name in detection.get("blind", [])]
    header = [
        "Region",
        "Data",
        "Predicted",
        "p-value",
        "z",
        "Signal fraction (95%)",
        "The excess has",
    ]
    tables = [Table("The default test", header, rows, _CAVEAT, wide=True)] * bool(rows)
    for name, found in regions.items():
        tables += _paper_tables(found["paper"], name) if "paper" in found else []
    return tables


def _paper_tables(found: dict[str, Any], subject: str) -> list[Table]:
    tests = found["semi_supervised"] | {
        f"supervised {n}": t for n, t in found.get("supervised", {}).items()
    }
    nulls = [null for null in _NULLS if null in tests["LRT"]]
    rows = [
        [
            name,
            f"{test['value']:.4g}",
            *(f"{test[null]:.2g}" if null in test else "–" for null in nulls),
        ]
        for name, test in tests.items()
    ]
    note = (
        f"On {found['events']['background']:,} unweighted background and "
        f"{found['events']['data']:,} experimental events."
    )
    strengths = [
        [
            f"bins of {s['bin_width']:g} from {s['start']:g}",
            f"{s['fraction']:.3f}",
            _span(s["interval"]),
        ]
        for s in found["strength"]
    ]
    strengths += [
        [f"{kind} bootstrap of the first", "", _span(ends)]
        for kind, ends in found["strength"][0].get("bootstrap", {}).items()
    ]
    return [
        Table(
            f"The forest's p-values for {subject}",
            ["Test", "Statistic", *map(_NULLS.__getitem__, nulls)],
            rows,
            note,
        ),
        Table(
            f"The forest's signal fraction for {subject}",
            ["Method", "Estimate", "95% interval"],
            strengths,
        ),
    ]


def power_tables(results: dict[str, Any]) -> list[Table]:
    study, tables = results.get("detection", {}).get("study"), []
    for key, words in (
        ("as_simulated", "the signal as simulated"),
        ("misspecified", "a misspecified signal"),
    ):
        if study and key in study:
            rows = [
                [name.replace("_", "-"), *(f"{share:.0%}" for share in shares)]
                for name, shares in study[key]["power"].items()
            ]
            note = (
                f"The share of {study['replicates']} pseudo-experiments with p ≤ 0.05, each of "
                f"{study['example']['events']['data']:,} events against as many of background."
            )
            tables.append(
                Table(
                    f"Power for {words}",
                    ["Signal fraction", *(f"{f:g}" for f in study["fractions"])],
                    rows,
                    note,
                    wide=True,
                )
            )
    return tables


def study_tables(results: dict[str, Any]) -> list[Table]:
    study = results.get("detection", {}).get("study")
    if not study:
        return []
    rows = [
        [f"median z, {name}", *(f"{z:.2f}" for z in values)]
        for name, values in study["as_simulated"]["median_z"].items()
    ]
    for name, found in study["as_simulated"]["strength"].items():
        rows.append(
            [
                f"fraction, {name}",
                *(
                    f"{m:.2f} ± {s:.2f}"
                    for m, s in zip(found["mean"], found["spread"], strict=True)
                ),
            ]
        )
        rows.append([f"its coverage, {name}", *(f"{share:.0%}" for share in found["coverage"])])
    header = ["Signal fraction", *(f"{fraction:g}" for fraction in study["fractions"])]
    example = f"the clearest example at {study['example']['fraction']:g}"
    return [
        *power_tables(results),
        Table("Significances and estimates", header, rows, wide=True),
        *_paper_tables(study["example"], example),
    ]
