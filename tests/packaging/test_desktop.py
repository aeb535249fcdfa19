"""The desktop files, before their real validators."""

import os
from pathlib import Path

from inspector.trace import irtrace
from inspector.ui.application import DESKTOP_ID
from tests.oracles import run_tool, tool

PACKAGING = Path(__file__).parents[2] / "packaging"


def test_the_appstream_data_is_valid():
    result = run_tool(
        "appstreamcli", "validate", "--no-net", PACKAGING / f"{DESKTOP_ID}.metainfo.xml", check=False
    )
    # Newer validators want a home page, and the project has none.
    complaints = [line for line in result.stdout.splitlines() if line.startswith(("E:", "W:"))]
    assert "Validation" in result.stdout and not [line for line in complaints if "homepage" not in line]


def test_installing_gives_a_valid_entry_its_icon_and_the_trace_type(tmp_path):
    tool("update-mime-database")
    run_tool(PACKAGING / "install-desktop", env=os.environ | {"XDG_DATA_HOME": str(tmp_path)})
    entry = tmp_path / "applications" / f"{DESKTOP_ID}.desktop"
    assert run_tool("desktop-file-validate", entry).stdout == ""
    assert f'Exec="{PACKAGING.resolve()}/run" %F' in entry.read_text()
    assert (tmp_path / "icons" / "hicolor" / "scalable" / "apps" / f"{DESKTOP_ID}.svg").is_file()
    assert "application/x-irtrace:*.irtrace" in (tmp_path / "mime" / "globs2").read_text()
    assert irtrace.MAGIC in (tmp_path / "mime" / "magic").read_bytes()
