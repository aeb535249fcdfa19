"""Only execution may need Linux, and only native execution x86-64."""

import json
import os
import sys

import pytest

from tests.oracles import run_tool
from tests.support import run_inspector, write

# Python reads this at its start, in the child processes too.
OTHER_PROCESSOR = """
import platform
platform.machine = lambda: "aarch64"
"""
MACOS = """
import ctypes, fcntl, mmap, os, platform, re, select, signal, socket, sys, time, resource

platform.machine, platform.libc_ver = lambda: "arm64", lambda: ("", "")
for module, names in {
    signal: "SIG(STKFLT|PWR|RTM..|POLL|CLD)|pidfd_.*|sigtimedwait|sigwaitinfo",
    fcntl: "F_(.ETSIG|.ETPIPE_SZ|.ETLEASE|NOTIFY|.*SEAL.*)",
    os: "sched_(.etaffinity|.etscheduler)|O_(TMPFILE|PATH|DIRECT|NOATIME)|memfd_create|pidfd_open|eventfd.*"
    "|pipe2|posix_f.*|splice|copy_file_range|getrandom|fdatasync|.*xattr|waitid",
    time: "CLOCK_(BOOTTIME|TAI)|pthread_getcpuclockid",
    mmap: "MADV_(.*HUGEPAGE|.*FORK|.*DUMP|REMOVE)|MAP_(POPULATE|STACK)",
    select: "epoll",
    resource: "prlimit|RUSAGE_THREAD",
}.items():
    for name in filter(re.compile(names).fullmatch, dir(module)):
        delattr(module, name)

def function(library, name, real=ctypes.CDLL.__getitem__):
    if name in ("prctl", "dlmopen", "dlinfo", "mallopt", "malloc_trim", "sched_getcpu"):
        raise AttributeError(name)
    return real(library, name)
ctypes.CDLL.__getitem__ = function

def audit(event, arguments):
    if event in ("open", "os.scandir", "ctypes.dlopen") and re.match("/proc|libc.so", str(arguments[0])):
        raise FileNotFoundError(2, "No such file or directory", str(arguments[0]))
sys.addaudithook(audit)
def stat(path, *arguments, real=os.stat, **keywords):
    audit("open", [path])
    return real(path, *arguments, **keywords)
os.stat = stat

class System(str):
    "The dependencies are Linux's builds, so only our own code is told otherwise."
    __hash__ = str.__hash__
    def __eq__(self, other):
        return other == system_for(sys._getframe(1))
    def __ne__(self, other):
        return other != system_for(sys._getframe(1))
def system_for(frame):
    return "darwin" if frame.f_globals["__name__"].startswith("inspector") else "linux"
sys.platform = System("linux")
"""
SOURCE = "int leaf(int x) { volatile int a[40]; return a[x] = x; }\nint main(void) { return leaf(0); }\n"
IMPORT_ALL = """
import importlib, pkgutil, inspector
for module in pkgutil.walk_packages(inspector.__path__, "inspector."):
    importlib.import_module(module.name)
"""
WINDOW = """
import sys
from PySide6.QtWidgets import QApplication
from inspector.ui.application import start
application = QApplication([])
window = start(sys.argv[1:])
window.workspace.build_changed.connect(lambda: window.workspace.build and application.exit())
window.session.changed.connect(lambda: window.session.problem and application.exit())
application.exec()
print(window.session.problem or window.workspace.build)
window.workspace.jobs.close()
"""


def host(tmp_path, code):
    folder = write(tmp_path, "host/sitecustomize.py", code).parent
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])]),
        "QT_QPA_PLATFORM": "offscreen",
        "XDG_CONFIG_HOME": str(folder),
    }


@pytest.fixture
def source(tmp_path):
    return write(tmp_path, "a.c", SOURCE)


def test_every_module_imports_without_the_names_of_linux(tmp_path):
    check = "import os; print(hasattr(os, 'sched_getaffinity'))"
    assert run_tool(sys.executable, "-c", IMPORT_ALL + check, env=host(tmp_path, MACOS)).stdout == "False\n"


def test_the_commands_that_run_nothing_work_on_macos(tmp_path, source):
    trace, exported = tmp_path / "a.irtrace", tmp_path / "a.json"
    assert run_inspector("run", source, "-o", trace).returncode == 0
    for arguments, expected in [
        (("instrument", "--tsan", source), 'target triple = "aarch64'),
        (("prologue", source), "%r15"),
        (("stack", source), "leaf"),
        (("report", trace), "Verdict: clean"),
        (("export", trace, "--format", "chrome", "-o", exported), ""),
    ]:
        result = run_inspector(*arguments, env=host(tmp_path, MACOS))
        assert result.returncode == 0 and expected in result.stdout, result.stderr
    assert json.loads(exported.read_text())["traceEvents"]


def test_the_window_builds_on_macos(tmp_path, source):
    assert "<Build of a.c" in run_tool(sys.executable, "-c", WINDOW, source, env=host(tmp_path, MACOS)).stdout


@pytest.mark.parametrize("code", [MACOS, OTHER_PROCESSOR], ids=["macOS", "other processor"])
@pytest.mark.parametrize("command", ["run", "check", "explore", "record"])
def test_native_execution_elsewhere_is_refused_in_one_line(tmp_path, source, code, command):
    arguments = ("-o", tmp_path / "a.irtrace", "--", "true") if command == "record" else (source,)
    result = run_inspector(command, *arguments, env=host(tmp_path, code))
    (message,) = result.stderr.splitlines()
    assert result.returncode == 2 and "needs Linux" in message and "x86-64" in message


def test_the_s390x_machine_needs_no_signal_of_linux_on_x86_64(tmp_path, source):
    environment = host(tmp_path, "import signal\ndel signal.SIGSTKFLT")
    assert "Verdict: clean" in run_inspector("run", "--target", "s390x", source, env=environment).stderr
