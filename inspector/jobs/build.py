"""Compiles and instruments the user's files."""

from collections.abc import Mapping

from msgspec.structs import replace

from inspector.building.program import build_files
from inspector.jobs.paths import Paths, as_list
from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import BuildOptions, with_keywords
from inspector.model.progress import Progress, no_progress

Program = Paths | Build


def build(
    paths: Program, options: BuildOptions | None = None, progress: Progress = no_progress, **keywords: object
) -> Build:
    """Reads source, IR, assembly, ELF files or a `compile_commands.json`. Nothing is linked or executed.

    A `Build` is built again only if other options are asked for.
    """
    wanted = options_of(paths, options, keywords)
    if not isinstance(paths, Build):
        return build_files([*map(str, as_list(paths))], wanted, progress)
    if wanted == paths.options:
        return paths
    if paths.modules and not is_saved(paths):
        from inspector.projects.program import build_modules

        return build_modules(paths.modules, replace(wanted, libraries=(), library_folders=()), progress)
    if is_saved(paths):
        raise InputError("a saved trace's build cannot be made again with other options; give its files")
    again = build_files(paths.paths, wanted, progress)
    for path, text in paths.sources.items():
        if again.sources.get(path, text) != text:
            raise InputError("this file has changed since the build; build it again", Location(path))
    return again


def is_saved(program: Program) -> bool:
    """Such a build is a stranger's: no file, compiler or flag that it names may be used unasked."""
    return isinstance(program, Build) and not program.paths


def options_of(paths: Program, options: BuildOptions | None, keywords: Mapping[str, object]) -> BuildOptions:
    return with_keywords(
        options or (paths.options if isinstance(paths, Build) else None), BuildOptions, keywords
    )
