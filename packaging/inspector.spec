# `pyinstaller packaging/inspector.spec` writes dist/inspector/, a folder that needs no Python.
# It bundles the installed package, so run `pip install .` first.

from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_dynamic_libs, collect_submodules, copy_metadata


def whole_package(name):
    """Its files exactly as installed, which for the toolchain include programs and other targets' code."""
    return Tree(next(iter(find_spec(name).submodule_search_locations)), prefix=name.replace(".", "/"), excludes=["__pycache__"])


analysis = Analysis(
    [str(Path(SPECPATH, "frozen.py"))],
    # Commands, views and jobs are imported by name.
    hiddenimports=[
        *collect_submodules("inspector"),
        *collect_submodules("unicorn"),
        *collect_submodules("otf2"),
        "ziglang",
    ],
    # These are loaded through ctypes.
    binaries=[
        library
        for package in ("unicorn", "capstone", "_otf2")
        for library in collect_dynamic_libs(package, search_patterns=["*.so*"])
    ],
    datas=[
        *copy_metadata("ir-inspector", recursive=True),  # the version, and every dependency's licence
        (find_spec("inspector").origin + "i", "inspector"),  # the public names
    ],
    excludes=["tkinter", "pytest", "dask", "distributed"],
    module_collection_mode={"inspector": "py"},  # what numba compiles at first use is keyed by its sources
)
program = EXE(PYZ(analysis.pure), analysis.scripts, name="inspector", exclude_binaries=True)
COLLECT(
    program,
    analysis.binaries,
    analysis.datas,
    whole_package("inspector.resources"),
    *map(whole_package, filter(find_spec, ["inspector.compiled.prebuilt"])),  # on x86-64 only
    whole_package("ziglang"),
    name="inspector",
)
