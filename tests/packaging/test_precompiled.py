"""The built package brings the engine's machine code along."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.oracles import run_tool

ROOT = Path(__file__).parents[2]
BUILD = "import runpy; runpy.run_path('setup.py')"
RACY = "int sum;\nint main(void) {\n#pragma omp parallel\n  sum++;\n}\n"


def built(folder, script=BUILD):
    """What goes into the wheel."""
    for name in ("inspector", "resources"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, folder)
    subprocess.run([sys.executable, "-c", script, "-q", "build", "--build-lib=built"], cwd=folder, check=True)
    return folder / "built"


def test_a_first_check_needs_no_numba_and_the_code_suits_any_processor(tmp_path):
    installed = built(tmp_path)
    (installed / "numba.py").write_text("raise ImportError")
    (tmp_path / "racy.c").write_text(RACY)
    environment = os.environ | {"INSPECTOR_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(installed)}
    command = [sys.executable, "-P", "-m", "inspector", "check", tmp_path / "racy.c", "--json"]
    result = subprocess.run(command, env=environment, stdout=subprocess.PIPE)
    assert [finding["kind"] for finding in json.loads(result.stdout)["findings"]] == ["data-race"]
    objects = [*installed.rglob("*.o"), *tmp_path.glob("cache/builds/*.o")]
    has_stub = [each for each in objects if b"stack_probes.c" in each.read_bytes()]
    assert [each.parent for each in has_stub] == [installed / "inspector/compiled/prebuilt/guest"]

    libraries = [*installed.glob("inspector/compiled/prebuilt/*.so")]
    assert libraries
    for library in libraries:
        listing = run_tool(
            "objdump", "--disassemble", "--private-headers", "--no-show-raw-insn", library
        ).stdout
        mnemonics = set(re.findall(r":\t(\w+)", listing))
        assert "mov" in mnemonics and "NEEDED" not in listing
        assert not [
            each for each in mnemonics if re.match("v|k|s[ah][lr]x|andn$|lzcnt|movbe|bzhi|mulx", each)
        ]


def test_on_another_system_the_package_is_pure_python(tmp_path):
    installed = built(tmp_path, f"import sysconfig; sysconfig.get_platform = lambda: 'win-amd64'; {BUILD}")
    assert (installed / "inspector/compiled/library.py").exists() and not [*installed.rglob("*.so")]


def test_the_build_asks_for_every_package_that_the_engine_imports():
    script = "import sys, inspector.engine.child, inspector.races.kernel.drain; print(*sys.modules)"
    imported = {name.partition(".")[0] for name in run_tool(sys.executable, "-c", script).stdout.split()}
    wanted = re.findall(r'^    "(\w+)[^"\n]*>=', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)
    needed = [name for name in wanted if name.lower() in imported]
    assert "numpy" in needed and all(f'"{name}"' in (ROOT / "setup.py").read_text() for name in needed)
