import json
import re
import sys

import jsonschema
import pytest
import yaml

from hepsift.config.reference import json_schema
from support import CHECKOUT, command

DOCS = CHECKOUT / "docs"
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_the_tutorial_and_the_python_page_run_as_written(tmp_path):
    for language, text in blocks(DOCS / "tutorial.md"):
        if language == "yaml":
            with (tmp_path / "search.yaml").open("a") as config:
                config.write(text)
        else:
            finished = command("bash", "-e", "-c", text, cwd=tmp_path)
            assert finished.returncode == 0, finished.stderr
    own, exported = (
        json.loads((tmp_path / "results" / name / "results.json").read_text())
        for name in ("search", "cross-check")
    )
    limits = own["likelihood"]["sleptons"]["limit"]["expected"]
    # The export's bin factors are Gaussian, not Poisson.
    assert exported["inference"]["limit"]["expected"][2] == pytest.approx(limits[2], rel=0.03)

    script = "\n".join(text for _, text in blocks(DOCS / "python.md"))
    finished = command(sys.executable, "-c", script, cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert float(finished.stdout.split()[0]) == limits[2]


def test_the_reference_and_the_schema_are_current():
    assert command("hepsift", "schema", "--markdown").stdout == (DOCS / "reference.md").read_text()
    assert json.loads((DOCS / "config.schema.json").read_text()) == json_schema()


def test_the_schema_accepts_every_config_and_example():
    jsonschema.Draft7Validator.check_schema(json_schema())
    paths = [
        path
        for path in (CHECKOUT / "config").rglob("*.yaml")
        if not {"cards", "presets", "parts"} & set(path.relative_to(CHECKOUT).parts)
    ]
    examples = [
        text
        for page in PAGES
        for language, text in blocks(page)
        if language == "yaml" and page.name != "generation.md"
    ]
    assert min(len(paths), len(examples)) > 10
    for text in *examples, *(path.read_text() for path in paths):
        jsonschema.validate(yaml.safe_load(text), json_schema())


@pytest.mark.parametrize(
    "text",
    [
        "cutz: {a: x}",
        "samples: {a: {role: signl}}",
        "models: {m: {kind: xgboost, layers: 3}}",
        "statistics: {folds: 1}",
        "histograms: {h: {bins: [1, 2]}}",
    ],
)
def test_the_schema_refuses_mistakes(text):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text), json_schema())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_an_example_is_copied_without_overwriting_anything(tmp_path):
    def init(*arguments):
        return command("hepsift", "init", *arguments, cwd=tmp_path)

    assert init("--example", "sneutrino", "-o", "new").returncode == 0
    assert "116,000 entries" in command("hepsift", "check", tmp_path / "new/sneutrino.yaml").stdout
    (tmp_path / "four_leptons.csv").write_text("mine")
    assert "already exists" in init("--example", "four_leptons").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["four_leptons.csv", "new"]
    assert "Did you mean 'higgs'" in init("--example", "higs").stderr
    assert init().returncode == 2
