"""The manual's examples work as they are printed, and its links lead somewhere."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.model.finding import FindingKind
from tests.oracles import libomp_flags, tool

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def blocks(page, language):
    return "".join(text for name, text in FENCE.findall(page.read_text()) if name == language)


def prose(page):
    return FENCE.sub("", page.read_text())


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
    examples = doctest.DocTestParser().get_doctest(blocks(page, "pycon"), {}, page.name, str(page), 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert tried and not failed


def matches(shown, output):
    """Lines may be wrapped, and `...` stands for any text, or none."""
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(pattern, " ".join(output.split()))


@pages_with("```console")
def test_shell_sessions(page):
    """A page's commands share one folder."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"}  # both streams in a terminal's order
    session = blocks(page, "console")
    if "inspector record" in session:  # the real runtime, and a program built for it
        tool("gcc")
        libomp_flags()
    commands, status = COMMAND.findall(session), 0
    assert commands
    for command, shown in commands:
        done = subprocess.run(
            ["bash", "-c", f"(exit {status}); {command}"],  # for `echo $?`
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        status = done.returncode
        assert matches(shown, done.stdout), f"$ {command}\n{done.stdout}"


def test_no_example_escapes_the_tests():
    for page in PAGES:
        text = page.read_text()
        assert "```python" not in text or page.name == "architecture.md", page.name  # it shows our own code
        assert text.count("$ inspector") == blocks(page, "console").count("$ inspector"), page.name


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_between_pages():
    links = [(link, page) for page in PAGES for link in re.findall(r"\]\((?!https?:)(.+?)\)", prose(page))]
    assert links
    assert [f"{page.name}: {link}" for link, page in links if not leads_somewhere(link, page)] == []


def test_pages_that_the_code_mentions():
    folders = ("inspector", "packaging", "resources", "tests")
    files = [file for name in folders for file in (ROOT / name).rglob("*") if file.is_file()]
    texts = (file.read_text(errors="replace") for file in files if file.suffix != ".pyc")
    links = {link for text in texts for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", text)}
    assert links
    assert [link for link in links if not leads_somewhere(link, ROOT / "README.md")] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_files_that_the_manual_names():
    """Paths start at the top of the checkout, or on the architecture page also in the package."""
    paths = set(re.findall(r"`([\w.]+/[\w/]*(?:\.\w+)?)`", prose(ROOT / "docs" / "architecture.md")))
    for page in PAGES:
        paths.update(re.findall(r"`((?:inspector|resources|tests|packaging)/[\w/.-]*)`", prose(page)))
    assert paths
    assert [
        path for path in paths if not (ROOT / path).exists() and not (ROOT / "inspector" / path).exists()
    ] == []


def test_every_kind_of_finding_is_described():
    text = (ROOT / "docs" / "findings.md").read_text()
    assert [kind for kind in FindingKind if f"`{kind}`" not in text] == []
