"""Chooses the libraries that a program is linked with, from the symbols that it leaves undefined."""

import re
from collections.abc import Iterable, Set
from pathlib import Path

from inspector.elf.archives import BINARY_MAGICS
from inspector.model.errors import InputError
from inspector.model.options import S390X, BuildOptions
from inspector.model.progress import Progress
from inspector.resource_files import resource_path
from inspector.toolchain import host
from inspector.toolchain.cache import cached, file_stamp
from inspector.toolchain.compiler import find_compiler
from inspector.toolchain.guest_code import compile_guest
from inspector.toolchain.runtimes import runtime_files
from inspector.toolchain.targets import HOST_TRIPLE, S390X_TRIPLE, is_host

# These are linked anyway, or simulated.
_BUILT_IN = frozenset(
    "c m dl rt util pthread atomic gcc gcc_s stdc++ c++ c++abi gfortran flang_rt.runtime "  # noqa: SIM905
    "omp gomp iomp5 tsan".split()
)
# A project's files are compiled again without its sanitizers.
_BUILT_IN_PREFIXES = ("ld-linux", "libgomp-", "libmvec", "libasan", "libubsan", "liblsan", "libclang_rt")
_CXX_PREFIXES = ("_Z", "__gxx_", "__dynamic_cast", "__cxa_")
_C_LIBRARY_CXA = {"__cxa_atexit", "__cxa_finalize", "__cxa_at_quick_exit", "__cxa_thread_atexit_impl"}
_GLIBC_PARTS = ("libm.so.6", "libmvec.so.1", "libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1")


def user_libraries(options: BuildOptions, triple: str) -> list[Path]:
    """The files that `-l` names."""
    names = [name for name in options.libraries if name not in _BUILT_IN]
    folders = [Path(folder).absolute() for folder in options.library_folders]
    if names and is_host(triple):
        folders += host.library_folders()
    suffixes = (".so", ".a") if is_host(triple) else (".a",)
    found = []
    for name in names:
        files = [name[1:]] if name.startswith(":") else [f"lib{name}{suffix}" for suffix in suffixes]
        if (path := _search(files, folders)) is None:
            raise InputError(f"-l{name}: {' or '.join(files)} was not found; name its folder with -L")
        found.append(path)
    return found


def is_built_in(path: str) -> bool:
    """Whether the guest has that library, or a simulation of it, without being told."""
    name = re.split(r"\.(?:so|a)\b", Path(path).name)[0]
    return name.removeprefix("lib") in _BUILT_IN or name.startswith(_BUILT_IN_PREFIXES)


def is_system_library(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in ("/lib", "/lib64", "/usr/lib", "/usr/lib64"))


def host_libraries(undefined: Set[str], options: BuildOptions, progress: Progress) -> list[Path]:
    libc, loader = host.loaded_c_libraries()
    folders = host.library_folders()
    libraries = [_own("glibc_nonshared.c", HOST_TRIPLE, progress)]
    if _needs_cxx(undefined):
        # An archive, so that the library's own calls to pthreads and to __cxa_guard reach the simulator.
        libstdcxx = None if _needs_libcxx(undefined) else _search(["libstdc++.a"], folders)
        if libstdcxx is None and _needs_libstdcxx(undefined):
            libstdcxx = _required("libstdc++.so.6", folders)
        libraries += [libstdcxx] if libstdcxx else runtime_files(HOST_TRIPLE, progress, cxx=True)
    if _needs_fortran(undefined):
        libraries += [_own("gfortran_units.c", HOST_TRIPLE, progress), _required("libgfortran.so.5", folders)]
    if any(name.startswith(("_Fortran", "_QM__fortran_")) for name in undefined):
        libraries += [_own("flang_units.c", HOST_TRIPLE, progress), _flang_runtime(options)]
    optional = [*_GLIBC_PARTS, "libgcc_s.so.1", "libatomic.so.1", "libquadmath.so.0", "libgcc.a"]
    return [*libraries, libc, loader, *filter(None, (_search([name], folders) for name in optional))]


def s390x_libraries(undefined: Set[str], options: BuildOptions, progress: Progress) -> list[Path]:
    """The start file comes first."""
    folders = [*map(Path, options.library_folders), *host.cross_gcc_folders(S390X)]
    is_gnu_cxx = _needs_cxx(undefined) and not _needs_libcxx(undefined) and _search(["libstdc++.a"], folders)
    libraries = []
    if is_gnu_cxx or _needs_libstdcxx(undefined):
        libraries += [_required(name, folders) for name in ("libstdc++.a", "libgcc_eh.a")]
        libraries.insert(0, _own("libstdcxx_on_musl.c", S390X_TRIPLE, progress))
    start, *runtime = runtime_files(S390X_TRIPLE, progress, cxx=_needs_cxx(undefined) and not libraries)
    if _needs_fortran(undefined):
        libraries += [_required(name, folders) for name in ("libgfortran.a", "libgcc_eh.a")]
    return [start, *libraries, *runtime, _own("glibc_on_musl.c", S390X_TRIPLE, progress)]


def _own(name: str, triple: str, progress: Progress) -> Path:
    return compile_guest(resource_path("guest", name), triple, ("-ffunction-sections",), progress)


def _flang_runtime(options: BuildOptions) -> Path:
    """A copy whose locks are those of flang_units.c. The simulator's would order all threads that print."""
    compiler = find_compiler(options.compiler)
    homes = [Path(compiler.command[0]).resolve().parents[1]] if compiler.is_flang else []
    homes += sorted(Path("/usr/lib").glob("llvm-*"), reverse=True)  # for flang's IR and objects
    folders = (folder for home in homes for folder in home.glob("lib*/clang/*/lib/*"))
    archive = _required("libflang_rt.runtime.a", folders)

    def copy(output: Path) -> None:
        output.write_bytes(archive.read_bytes().replace(b"pthread_mutex_", b"fortran_mutex_"))

    return cached((file_stamp(archive),), ".a", copy)


def _needs_fortran(undefined: Set[str]) -> bool:
    return any(name.startswith("_gfortran_") for name in undefined)


def _needs_cxx(undefined: Set[str]) -> bool:
    vector_math = "_ZGV"
    names = (name for name in undefined - _C_LIBRARY_CXA if not name.startswith(vector_math))
    return any(name.startswith(_CXX_PREFIXES) for name in names)


def _needs_libcxx(undefined: Set[str]) -> bool:
    """libstdc++ has that constructor inline, and code that only uses containers may lack the other sign."""
    return any("St3__1" in name or name == "_ZNSt20bad_array_new_lengthC1Ev" for name in undefined)


def _needs_libstdcxx(undefined: Set[str]) -> bool:
    prefixes = ("_ZNSo", "_ZNSi", "_ZSt4cout", "_ZSt4cerr", "_ZNSt8ios_base", "_ZNSt6thread")
    marks = ("__cxx11", "__throw_", "_Rb_tree_", "St8__detail")
    return not _needs_libcxx(undefined) and any(
        name.startswith(prefixes) or any(mark in name for mark in marks) for name in undefined
    )


def _required(name: str, folders: Iterable[Path]) -> Path:
    if (path := _search([name], folders)) is None:
        raise InputError(f"this program needs {name}, which is not installed")
    return path


def _search(names: list[str], folders: Iterable[Path]) -> Path | None:
    paths = (folder / name for folder in folders for name in names)
    return next((path for path in paths if path.is_file() and _is_binary(path)), None)


def _is_binary(path: Path) -> bool:
    """Some `.so` files are linker scripts."""
    with path.open("rb") as file:
        return file.read(8).startswith(BINARY_MAGICS)
