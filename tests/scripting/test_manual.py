"""The manual's examples work as they are printed."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def pages_with(mark):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if mark in page.read_text()], ids=lambda page: page.name
    )


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    """What the examples write stays out of the real one."""
    (tmp_path / "resources").symlink_to(ROOT / "resources")
    monkeypatch.chdir(tmp_path)


@pages_with("```pycon")
def test_python_sessions(page):
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(sessions, {}, page.name, str(page), 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried and not failed


def test_no_python_example_escapes_the_test():
    assert [page.name for page in PAGES if "```python" in page.read_text()] == []
