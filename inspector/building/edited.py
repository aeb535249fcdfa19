"""A build again, with other text in some files. The user's own files stay as they are."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from inspector.building.program import build_files
from inspector.model.build import Build, Language
from inspector.model.progress import Progress
from inspector.toolchain import cache
from inspector.toolchain.flags import read_flags
from inspector.toolchain.inputs import Input


@contextmanager
def edited_build(build: Build, files: Mapping[str, bytes], progress: Progress) -> Iterator[tuple[Build, str]]:
    """Also gives what stands before the paths of the units that were compiled anew.

    Those lie in a tree of links to the originals, so that each finds the same headers as before.
    """
    headers = [Path(file).name for file in files.keys() - {unit.path for unit in build.units}]
    touched = {
        unit.path
        for unit in build.units
        if unit.path in files or any(name in (unit.assembly or "") for name in headers)
    }
    with cache.scratch_folder() as root:
        _mirror(files, root)

        def moved(source: Input) -> Input:
            is_source = source.language in (Language.C, Language.CXX, Language.FORTRAN)
            return _under(root, source) if is_source and str(source.path) in touched else source

        edited = build_files(build.paths, build.options, progress, moved)
        paths = (
            f"{root}{full}" if (full := str(Path(each).absolute())) in touched else each
            for each in build.paths
        )
        yield replace(edited, paths=tuple(paths)), str(root)


def _mirror(files: Mapping[str, bytes], root: Path) -> None:
    for file, content in files.items():
        copy = Path(f"{root}{file}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    for folder in {parent for file in files for parent in Path(file).parents}:
        with suppress(PermissionError):
            for entry in folder.iterdir():
                with suppress(FileExistsError):
                    Path(f"{root}{entry}").symlink_to(entry)


def _under(root: Path, source: Input) -> Input:
    def moved(path: str) -> str:
        return f"{root}{Path(path).absolute()}"

    options = source.options
    flags = (
        flag._replace(value=moved(flag.value)) if flag.name in ("-I", "-iquote", "-include") else flag
        for flag in read_flags(options.compiler_flags)
    )
    options = replace(
        options,
        include_folders=tuple(map(moved, options.include_folders)),
        compiler_flags=tuple(word for flag in flags for word in flag.words()),
    )
    return source._replace(path=Path(moved(str(source.path))), options=options)
