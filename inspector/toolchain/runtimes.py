"""musl, libc++ and the compiler's support routines, which Zig builds from source at first use."""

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
    folder = cache.cache_folder("zig")
    listing = folder / f"{cache.digest(command, cache.file_stamp(zig()))}.txt"
    if listing.exists():
        files = [folder / name for name in listing.read_text().split()]
        if all(file.exists() for file in files):
            return files

    library = "the C++ library" if cxx else "the C library"
    with cache.scratch_folder() as scratch:
        # A program that Zig has not seen, or it would not print a link command.
        (scratch / "empty.c").write_text(f"int main(void) {{ return 0; }} /* {scratch.name} */")
        result = run(
            [*command, scratch / "empty.c", "-o", scratch / "empty"],
            f"Building {library} for {architecture(triple)} (once; up to a minute or two)",
            progress,
            {
                "ZIG_GLOBAL_CACHE_DIR": str(folder),
                "ZIG_LOCAL_CACHE_DIR": str(scratch),
                "ZIG_VERBOSE_LINK": "1",
            },
        )
        links = [line for line in result.stderr.splitlines() if line.startswith("ld.lld")]
        if result.returncode or not links:
            raise first_error(result)
        names = [
            "/".join(word.split("/")[-3:]) for word in links[-1].split() if word.endswith((".a", "/crt1.o"))
        ]
        (scratch / "listing").write_text("\n".join(names))
        (scratch / "listing").replace(listing)
    return [folder / name for name in names]
