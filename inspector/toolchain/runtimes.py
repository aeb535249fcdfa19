"""musl, libc++ and the compiler's support routines, which Zig builds from source at first use."""

from functools import partial
from pathlib import Path

from inspector.ir.triples import architecture
from inspector.model.progress import Progress
from inspector.toolchain import cache, host
from inspector.toolchain.embedded import zig
from inspector.toolchain.process import first_error, run
from inspector.toolchain.targets import is_s390x


def runtime_files(triple: str, progress: Progress, *, cxx: bool) -> list[Path]:
    """The start file and the archives, in linking order, that Zig would give a program of its own."""
    if is_s390x(triple):
        # Zig's default is z13, and the emulator is most faithful on the oldest instructions.
        target = ["-target", "s390x-linux-musl", "-mcpu=z10", "-static"]
    else:
        target = ["-target", f"{architecture(triple)}-linux-gnu.2.{host.glibc_minor()}", "-shared"]
    command = [str(zig()), "c++" if cxx else "cc", "-O2", "-w", *target]
    key = cache.digest(command, cache.file_stamp(zig()))
    if files := _find(key):
        return files
    library = "the C++ library" if cxx else "the C library"
    activity = f"Building {library} for {architecture(triple)} (once; up to a minute or two)"
    with cache.exclusively(key, partial(progress, activity, None)):
        return _find(key) or _build(key, command, activity, progress)


def _find(key: str) -> list[Path]:
    """Nothing, unless all are whole."""
    listing = cache.find(f"{key}.txt")
    names = listing.read_text().split() if listing else []
    files = [file for file in map(cache.find, names) if file]
    return files if len(files) == len(names) else []


def _build(key: str, command: list[str], activity: str, progress: Progress) -> list[Path]:
    """Zig starts with an empty cache of its own each time, since it trusts whatever it finds there."""
    with cache.scratch_folder() as scratch:
        (scratch / "empty.c").write_text("int main(void) { return 0; }")
        settings = {"ZIG_GLOBAL_CACHE_DIR": str(scratch), "ZIG_LOCAL_CACHE_DIR": str(scratch)}
        result = run(
            [*command, scratch / "empty.c", "-o", scratch / "empty"],
            activity,
            progress,
            {**settings, "ZIG_VERBOSE_LINK": "1"},
        )
        links = [line for line in result.stderr.splitlines() if line.startswith("ld.lld")]
        if result.returncode or not links:
            raise first_error(result)
        words = [word for word in links[-1].split() if word.endswith((".a", "/crt1.o"))]
        built = dict.fromkeys(scratch.joinpath(*word.split("/")[-3:]) for word in words)
        files = [cache.keep(file, f"{key}-{file.name}") for file in built]
        (scratch / "listing").write_text("\n".join(file.name for file in files))
        cache.keep(scratch / "listing", f"{key}.txt")
    return files
