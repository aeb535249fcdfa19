"""The slow part of `run` and `test`: `prepare.py run|test|qt`. It uses the standard library alone."""

import fcntl
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
UNUSABLE = 2

_QT_PARTS = ("lib/libQt6Widgets.so.6", "lib/libQt6Svg.so.6", "plugins/platforms/libqxcb.so")
_IRREGULAR_DEBIAN_NAMES = {
    "libglib-2.0.so.0": "libglib2.0-0",
    "libgthread-2.0.so.0": "libglib2.0-0",
    "libz.so.1": "zlib1g",
}
_ARCH_PACKAGES = (
    "dbus fontconfig glib2 libglvnd libxkbcommon-x11 xcb-util-cursor xcb-util-keysyms xcb-util-wm"
)


def prepare_python(requirement: str) -> bool:
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # two first starts at once would install over each other
        print(f"Setting up {VENV}. The first time, this takes a minute or two.", flush=True)
        if not succeeds(PYTHON, "-m", "pip", "--version", quiet=True) and not make_venv():
            return False
        for stamp in VENV.glob("*.stamp"):
            stamp.unlink()
        options = ("--quiet", "--disable-pip-version-check", "--editable", requirement)
        installed = succeeds(PYTHON, "-m", "pip", "install", *options)
        # pip compiles no editable project, and many containers tell Python to keep no bytecode of its own.
        succeeds(PYTHON, "-m", "compileall", "-q", ROOT / "inspector", quiet=True)
        return installed


def make_venv() -> bool:
    # Debian and Ubuntu ship the part of Python that makes environments as a package of its own.
    has_pip = succeeds(sys.executable, "-c", "import ensurepip", quiet=True)
    package = f"python{sysconfig.get_python_version()}-venv"
    if not has_pip and not install("Python cannot make a virtual environment", apt_command([package])):
        return False
    return succeeds(sys.executable, "-m", "venv", "--clear", VENV)


def prepare_qt() -> bool:
    missing = missing_libraries()
    if not missing:
        return True
    return install(f"Qt lacks {', '.join(missing)}", library_command(missing)) and not missing_libraries()


def missing_libraries() -> list[str]:
    if not shutil.which("ldd"):
        return []
    qt = Path(sysconfig.get_path("platlib"), "PySide6", "Qt")
    listing = subprocess.run(["ldd", *(qt / part for part in _QT_PARTS)], capture_output=True, text=True)
    return sorted(set(re.findall(r"(\S+) => not found", listing.stdout)))


def library_command(libraries: list[str]) -> str | None:
    if shutil.which("apt-get"):
        return apt_command(sorted(set(map(debian_package, libraries))))
    for manager in ("dnf", "zypper"):
        if shutil.which(manager):
            return shlex.join([manager, "install", "-y", *(f"{name}()(64bit)" for name in libraries)])
    return f"pacman -S --needed --noconfirm {_ARCH_PACKAGES}" if shutil.which("pacman") else None


def apt_command(packages: list[str]) -> str | None:
    # An update fails if any one source does, while the packages may still be there to install.
    command = f"apt-get update -qq; apt-get install -qq --no-install-recommends {' '.join(packages)}"
    return command if shutil.which("apt-get") else None


def debian_package(library: str) -> str:
    """Debian's policy names a library's package after its soname."""
    name, _, version = library.lower().replace("_", "-").partition(".so.")
    return _IRREGULAR_DEBIAN_NAMES.get(library, f"{name}{'-' * name[-1].isdigit()}{version}")


def install(need: str, command: str | None) -> bool:
    """Installs as root, or through a sudo that asks no password. Otherwise prints the command."""
    if command is None:
        print(f"{need}. Install what is missing with your system's package manager.")
        return False
    as_root = ["sh", "-c", command]
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if succeeds(*sudo, "true", quiet=True):
        print(f"{need}. Installing: {command}", flush=True)
        if succeeds(*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *as_root):
            return True
    print(f"{need}. This installs what is missing:\n\n    sudo {shlex.join(as_root)}\n")
    return False


def succeeds(*command: str | Path, quiet: bool = False) -> bool:
    try:
        return subprocess.run(command, capture_output=quiet).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    requirements = {"run": str(ROOT), "test": f"{ROOT}[test]"}
    ready = prepare_qt() if sys.argv[1] == "qt" else prepare_python(requirements[sys.argv[1]])
    sys.exit(0 if ready else UNUSABLE)
