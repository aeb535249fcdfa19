import shutil
from pathlib import Path

import pytest

import inspector

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def built_copy(tmp_path_factory):
    """Copies a folder of `programs`, and runs its build there."""

    def build(name, *commands):
        folder = shutil.copytree(PROGRAMS / name, tmp_path_factory.mktemp(name) / name)
        for command in commands:
            assert inspector.build_project(command, folder).exit_code == 0
        return folder

    return build
