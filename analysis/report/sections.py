"""What the report holds, and in which order: the answer first."""

from dataclasses import dataclass, field
from typing import Any

from hepsift.analysis.report import detection_tables, inference_tables, study_tables, tables
from hepsift.analysis.report.style import Figure
from hepsift.analysis.report.tables import Table


@dataclass(frozen=True)
class Section:
    title: str
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    note: str = ""
    remarks: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.tables or self.figures or self.remarks)


def answer_tables(
    summary: dict[str, Any], toys: dict[str, Any] | None, signal: str = ""
) -> list[Table]:
    subject = f" for {signal}" if signal else ""
    found = [inference_tables.answer_table(summary, f"Limits and significance{subject}")]
    return found + ([inference_tables.toy_table(toys, f"From toys{subject}")] if toys else [])


def limit_tables(results: dict[str, Any]) -> list[Table]:
    summaries, toys = results.get("likelihood", {}), results.get("toys", {})
    shown = [signal for signal in summaries if signal in results["shown_signals"]]
    found = [t for s in shown for t in answer_tables(summaries[s], toys.get(s), s)]
    return found + [inference_tables.limit_overview(summaries)] * (len(shown) < len(summaries))


def _fit_tables(summary: dict[str, Any], signal: str) -> list[Table]:
    found = [
        *([inference_tables.yield_table(summary, signal)] if summary["regions"] else []),
        inference_tables.free_parameter_table(summary),
        inference_tables.systematics_table(summary),
    ]
    return [table for table in found if table.rows]


def inference_sections(
    summary: dict[str, Any], toys: dict[str, Any] | None, figures: list[Figure]
) -> list[Section]:
    return [
        Section("Result", answer_tables(summary, toys), remarks=list(summary["flags"].values())),
        Section("The fit", _fit_tables(summary, ""), figures),
    ]


def analysis_sections(results: dict[str, Any], figures: list[Figure]) -> list[Section]:
    def drawn(section: str, subject: str | None = None) -> list[Figure]:
        return [f for f in figures if f.section == section and subject in (None, f.subject)]

    summaries = results.get("likelihood", {})
    samples = [tables.sample_table(results), *tables.region_tables(results)]
    hidden = {
        name
        for name, s in results["samples"].items()
        if s["role"] == "signal" and s["process"] not in results["shown_signals"]
    }
    flows = [
        tables.cut_flow_table(results, name) for name in results["cutflow"] if name not in hidden
    ]
    training = (
        [tables.model_table(results), *study_tables.tuning_tables(results)]
        if results["models"]
        else []
    )
    explained = [study_tables.explanation_table(results)] if "explanation" in results else []
    return [
        Section(
            "Does the data differ from the background?",
            detection_tables.answer_tables(results),
            drawn("detection"),
        ),
        Section(
            "The tests on pseudo-experiments",
            detection_tables.study_tables(results),
            drawn("study"),
        ),
        Section(
            "Significance" if results["significance"] else "Notes",
            tables.significance_tables(results),
            note=_assumptions(results),
            remarks=tables.remarks(results),
        ),
        Section("Limits", limit_tables(results), drawn("exclusion")),
        Section(
            "Other signals", study_tables.generalisation_tables(results), drawn("generalisation")
        ),
        Section(
            "Histograms",
            [],
            drawn("histograms"),
            "The band holds the backgrounds' statistical and systematic uncertainties, "
            "before any fit.",
        ),
        Section("Cut flow", samples + flows),
        Section("Cut scan", tables.scan_tables(results)),
        Section("Training", training, drawn("classifiers")),
        Section("Which features matter", explained, drawn("explanation")),
        *(
            Section(
                f"The likelihood for {signal}",
                _fit_tables(summaries[signal], signal),
                drawn("inference", signal),
            )
            for signal in results["shown_signals"]
            if signal in summaries
        ),
        Section(
            "Template fits",
            [],
            drawn("fits"),
            "These plots leave out systematics and control regions." * ("regions" in results),
        ),
        Section("Signal variations", study_tables.variation_tables(results), drawn("variations")),
        Section(
            "Projections",
            study_tables.projection_tables(results),
            drawn("projections"),
            "The classifiers and the scan's cuts stay as they are, and so does the number of "
            "simulated events.",
        ),
        Section(
            "Distributions",
            [],
            drawn("features"),
            "In the signal regions. Backgrounds are stacked, with their statistical uncertainty "
            "hatched; signals are not. The outer bins hold the overflow.",
        ),
        Section(
            "Shapes",
            [],
            drawn("shapes"),
            "Each has unit area. A signal's band holds its statistical uncertainty and its "
            "systematics; the background's, only the statistical one.",
        ),
    ]


def _assumptions(results: dict[str, Any]) -> str:
    statistics = results["statistics"]
    included = list(results.get("systematics", []))
    if share := statistics["background_uncertainty"]:
        included.append(f"{tables.number(100 * share)}% on the background's yield")
    listed = ", ".join(included[:10]) + f" and {len(included) - 10} more" * (len(included) > 10)
    return (
        "Every cut and classifier is judged on events that it was not tuned on, in "
        f"{statistics['folds']} folds. The methods share their events: choose one before you "
        "look at data. "
        + (
            f"z includes these systematic uncertainties: {listed}."
            if included
            else "No systematic uncertainty is included."
        )
    ) * bool(results["significance"])
