"""Tables of a likelihood's inference."""

from typing import Any

from hepsift.analysis.report.tables import Table, number, with_error

_MOST_ROWS = 40


def _bands(values: list[float | None]) -> str:
    low2, low, median, high, high2 = ("–" if v is None else f"{v:.3g}" for v in values)
    return f"{median} (±1σ: {low} to {high}; ±2σ: {low2} to {high2})"


def _optional(value: float | None, style: str = ".3g") -> str:
    return "–" if value is None else format(value, style)


def answer_table(summary: dict[str, Any], title: str) -> Table:
    def span(interval: dict[str, list[float]] | None) -> str:
        return f"{interval['68'][0]:.3g} to {interval['68'][1]:.3g}" if interval else "–"

    name, limit, cls = summary["poi"], summary["limit"], summary["cls"]
    rows = [
        [f"95% CLs limit on {name}", _optional(limit.get("observed")), _bands(limit["expected"])],
        [f"CLs at {name} = 1", _optional(cls.get("observed")), _bands(cls["expected"])],
        [
            "Discovery z",
            _optional(summary.get("z"), ".2f"),
            _optional(summary["z_expected"], ".2f"),
        ],
        ["Discovery p-value", _optional(summary.get("p_value")), ""],
        [f"Best fit of {name}", _optional(summary.get("mu_hat")), ""],
        ["Its 68% interval", span(summary.get("interval")), span(summary["interval_expected"])],
    ]
    if goodness := summary["goodness_of_fit"]:
        fitted = (
            f"χ² = {max(goodness['chi2'], 0):.1f} for {goodness['ndof']}, p = "
            f"{goodness['p_value']:.2g}"
        )
        rows.append([f"Goodness of fit to the {summary['fitted']}", fitted, ""])
    note = (
        "Asymptotic. Expected limits assume no signal; the expected z and interval "
        f"assume {name} = 1."
    )
    return Table(
        title, ["", "Observed", "Expected"], [row for row in rows if row[1] != "–" or row[2]], note
    )


def toy_table(toys: dict[str, Any], title: str) -> Table:
    if "failed" in toys:
        return Table(title, [], [], f"No result: {toys['failed']}.")

    def z(suffix: str) -> str:
        return "above " * toys.get(f"z{suffix}_is_lower_bound", 0) + _optional(
            toys.get(f"z{suffix}"), ".2f"
        )

    cls, limit = toys["cls"], toys["limit"]
    seen = with_error(cls["observed"], cls["observed_error"]) if "observed" in cls else "–"
    rows = [
        ["95% CLs limit", _optional(limit.get("observed")), _bands(limit["expected"])],
        ["CLs at 1", seen, _bands(cls["expected"])],
        ["Discovery z", z(""), z("_expected")],
    ]
    note = f"{toys['toys']:,} toys for each hypothesis. A band that needs more toys is left out."
    return Table(title, ["", "Observed", "Expected"], rows, note)


def limit_overview(summaries: dict[str, dict[str, Any]]) -> Table:
    rows = [
        [
            signal,
            _optional(s["limit"].get("observed")),
            _bands(s["limit"]["expected"]),
            _optional(s["z_expected"], ".2f"),
        ]
        for signal, s in summaries.items()
    ]
    return Table(
        "95% CLs limits on the signal strength",
        ["Signal", "Observed", "Expected", "Expected z"],
        rows,
        wide=True,
    )


def yield_table(summary: dict[str, Any], signal: str) -> Table:
    regions = summary["regions"]
    stage = "postfit" if all("postfit" in region for region in regions.values()) else "prefit"
    fits = [region[stage] for region in regions.values()]
    processes = dict.fromkeys(name for fit in fits for name in fit["backgrounds"])
    rows = [
        [name, *(number(sum(fit["backgrounds"].get(name, []))) for fit in fits)]
        for name in processes
    ]
    if stage == "postfit" and summary.get("mu_hat"):
        rows.append(["Fitted signal", *(number(sum(fit["signal"])) for fit in fits)])
    rows += [
        ["Total", *(with_error(sum(fit["total"]), fit["total_error"]) for fit in fits)],
        ["Data", *(number(sum(r["data"])) if "data" in r else "–" for r in regions.values())],
        [
            f"{signal or 'Signal'}, nominal",
            *(number(sum(r["prefit"]["signal"])) for r in regions.values()),
        ],
    ]
    title = (
        f"Yields after the fit to the {summary['fitted']}"
        if stage == "postfit"
        else "Yields before a fit"
    )
    return Table(title, ["", *regions], rows, wide=len(regions) > 3)


def free_parameter_table(summary: dict[str, Any]) -> Table:
    rows = [
        [name, f"{p['value']:.4g}", "at a limit" if p["error"] is None else f"{p['error']:.2g}"]
        for name, p in summary["parameters"].items()
        if "pull" not in p
    ]
    return Table(
        f"Free parameters, fitted to the {summary['fitted']}",
        ["Parameter", "Value", "Error"],
        rows[:_MOST_ROWS],
    )


def systematics_table(summary: dict[str, Any]) -> Table:
    entries = summary.get("systematics", [])
    rows = [
        [
            row["name"],
            row["region"],
            row["process"],
            " / ".join(f"{change:+.1%}" for change in row["change"]),
            ", ".join(part for part in ("normalisation", "shape") if row[part]) or "pruned",
            ", ".join(row["treatment"]),
        ]
        for row in sorted(entries, key=lambda row: -max(map(abs, row["change"])))[:_MOST_ROWS]
    ]
    note = f"The largest {_MOST_ROWS} of {len(entries)}; results.json has all." * (
        len(entries) > _MOST_ROWS
    )
    header = ["Systematic", "Region", "Process", "Yield at +1σ / −1σ", "In the fit", "Treatment"]
    return Table("Systematics", header, rows, note, wide=True)
