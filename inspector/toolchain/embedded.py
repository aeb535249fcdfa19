"""The Clang, LLD and headers that ship in the `ziglang` wheel.

`zig cc` has defaults of its own, so code is compiled by `zig clang`, which is Clang's real driver and must be
told where the headers are.
"""

from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from inspector.ir.triples import architecture
from inspector.model.errors import InputError
from inspector.resource_files import resource_path
from inspector.toolchain import host
from inspector.toolchain.targets import is_host, is_s390x

# These must equal the settings that Zig builds libc++ with.
_LIBCXX_SETTINGS = (
    "ABI_VERSION=1",
    "ABI_NAMESPACE=__1",
    "HAS_THREADS=1",
    "HAS_MONOTONIC_CLOCK",
    "HAS_TERMINAL",
    "DISABLE_VISIBILITY_ANNOTATIONS",
    "HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
    "HAS_FILESYSTEM=1",
    "HAS_RANDOM_DEVICE",
    "HAS_LOCALIZATION",
    "HAS_UNICODE",
    "HAS_WIDE_CHARACTERS",
    "HAS_NO_STD_MODULES",
    "HAS_TIME_ZONE_DATABASE",
    "PSTL_BACKEND_SERIAL",
    "HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE",
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
)
_HEADER_FAMILIES = ("x86", "aarch64", "arm", "powerpc", "riscv", "loongarch", "mips", "sparc", "s390x")


@cache
def zig() -> Path:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise InputError("the embedded compiler is missing; install the Python package ziglang")
    return Path(package.origin).with_name("zig")


def header_flags(triple: str, *, cxx: bool) -> list[str]:
    """The system headers of the libraries that the program will be linked with."""
    library = zig().with_name("lib")
    flags, folders = ["-nostdinc"], []
    if cxx and is_host(triple) and (installed := host.gnu_libraries()):
        # As Clang does on Linux. It spares building libc++, and links with the machine's C++ libraries.
        folders = installed.include_folders
    elif cxx:
        folders = [library / "libcxx" / "include", library / "libcxxabi" / "include"]
        settings = (*_LIBCXX_SETTINGS, f"HAS_MUSL_LIBC={is_s390x(triple):d}")
        flags += [f"-D_LIBCPP_{setting}" for setting in settings]
    flags += _searched([*folders, resource_path("include"), library / "include"])
    flags += libc_header_flags(triple)
    if is_host(triple):  # the headers of other installed libraries, for -l
        flags += _searched(
            ["/usr/local/include", f"/usr/include/{architecture(triple)}-linux-gnu", "/usr/include"]
        )
    return flags


def libc_header_flags(triple: str) -> list[str]:
    """musl's for s390x, which runs linked with it; else glibc's, in this machine's version."""
    family = _header_family(triple)
    if is_s390x(triple):
        flags, names = [], [f"{family}-linux-musl", "generic-musl"]
    else:
        flags, names = [f"-D__GLIBC_MINOR__={host.glibc_minor()}"], [f"{family}-linux-gnu", "generic-glibc"]
    folder = zig().with_name("lib") / "libc" / "include"
    return flags + _searched(folder / name for name in (*names, f"{family}-linux-any", "any-linux-any"))


def _searched(folders: Iterable[str | Path]) -> list[str]:
    """-idirafter keeps their order, and puts them all behind the user's -isystem folders."""
    return [f"-idirafter{folder}" for folder in folders]


def _header_family(triple: str) -> str:
    name = architecture(triple)
    if name in ("i386", "i486", "i586", "i686"):
        return "x86"
    name = name.replace("ppc", "powerpc")
    return next((family for family in _HEADER_FAMILIES if name.startswith(family)), name)
