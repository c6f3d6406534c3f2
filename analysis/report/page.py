"""The report, as one self-contained HTML file."""

import base64
import re
from pathlib import Path
from typing import Any

from hepsift.analysis.report.sections import Section
from hepsift.analysis.report.tables import number


def render_page(results: dict[str, Any], sections: list[Section]) -> str:
    import jinja2

    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    luminosity = results.get("luminosity")
    return template.render(
        title=results["title"],
        subtitle=(f"{number(luminosity)} fb⁻¹ · " if luminosity else "")
        + f"hepsift {results['hepsift']}",
        sections=list(filter(None, sections)),
        # A long cell may break between these, but never within a number.
        clauses=lambda cell: re.split(r"(?<=[,;]) | (?=\()", cell) if len(cell) > 20 else [cell],
        embedded=lambda figure: base64.b64encode(figure.path.read_bytes()).decode(),
    )
