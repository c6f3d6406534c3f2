"""The report, as one self-contained HTML file."""

import base64
from pathlib import Path
from typing import Any

from hepsift.analysis.report import tables
from hepsift.analysis.report.style import Figure


def render_page(results: dict[str, Any], figures: list[Figure]) -> str:
    import jinja2

    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    sections: dict[str, dict[str, list[Figure]]] = {"features": {}, "classifiers": {}, "fits": {}}
    for figure in figures:
        group = figure.subject if figure.section == "fits" else ""
        sections[figure.section].setdefault(group, []).append(figure)
    return template.render(
        results=results,
        tables=tables,
        figures=sections,
        embedded=lambda figure: base64.b64encode(figure.path.read_bytes()).decode(),
    )
