import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_manual_lists_the_licence_of_each_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = {re.match(r"[\w-]+", each)[0].lower() for each in project["dependencies"]}
    table = (ROOT / "docs" / "packaging.md").read_text().partition("## Licences")[2]
    assert required <= set(re.findall(r"(?m)^\| ([\w-]+)", table.lower()))
