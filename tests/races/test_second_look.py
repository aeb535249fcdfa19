import socket
import subprocess
from contextlib import chdir
from functools import cache

import pytest

from inspector.analysis.findings import assess
from inspector.jobs.explore import explore
from inspector.jobs.run import check
from inspector.model.errors import Cancelled
from inspector.trace.records import Ending
from tests.oracles import tool
from tests.races.support import PROGRAMS, labelled, races_in
from tests.support import INSPECTOR

ITERATIONS, EFFECTS = PROGRAMS / "iterations.c", PROGRAMS / "effects.c"
EXPECTED = {
    "blocks": [{"b": 41}, {"b": 73}],
    "collapsed": [{"row": 3, "column": -7}, {"row": 31, "column": 2}],
    "simd": [{"lane": 20}, {"lane": 60}],
    "dynamic": [{"k": 3500}, {"k": 3900}],
    "taskloop": [{"t": 10}, {"t": 90}],
    "task": [{}, {}],
    "flush": [{"f": 0}, {"f": 1}],
}
RUNS = [("host", 0), ("host", 1), ("host", 2), ("s390x", 0)]


@cache
def checked(target, seed):
    return check(ITERATIONS, target=target, seed=seed)


def accesses(race):
    return sorted(race.evidence[:2], key=lambda item: [*item.iteration.values()])


def iterations(race):
    return [item.iteration for item in accesses(race)]


def lacks(result):
    return [gap.message for gap in result.coverage if "lack their iterations" in gap.message]


@pytest.fixture
def folder(tmp_path):
    for name, text in {"counter": "70\n", "doomed": "7\n", "old": "1\n", "input": "12\n"}.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def files(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "input"}


@pytest.mark.parametrize(("target", "seed"), RUNS)
def test_each_access_has_its_iteration(target, seed):
    result = assess(checked(target, seed))
    assert not lacks(result)
    assert {
        label: iterations(race) for label, race in labelled(ITERATIONS, result.findings).items()
    } == EXPECTED


@pytest.mark.parametrize(("target", "seed"), RUNS)
def test_each_access_has_its_value(target, seed):
    races = labelled(ITERATIONS, checked(target, seed).findings)
    values = {label: [item.value for item in accesses(race)] for label, race in races.items()}
    assert sorted(values.pop("blocks")) in ([1.5, 1.5], [0.0, 1.5])  # the read comes second, or first
    assert values.pop("collapsed") in ([-5, -5], [-5, 0])
    assert values.pop("flush") == [7, 8]
    assert values == {"simd": [60, 180], "dynamic": [3500, 3900], "taskloop": [10, 90], "task": [1, 1]}


@pytest.mark.parametrize(("target", "seed"), RUNS)
def test_dynamic_chunks_go_to_the_threads_that_had_them_in_the_first_run(target, seed):
    trace = checked(target, seed)
    race = labelled(ITERATIONS, trace.findings)["dynamic"]
    assert [item.thread for item in accesses(race)] == [*map(int, trace.text_of(1).split()[:2])]


def test_a_campaign_has_them_too():
    found = labelled(ITERATIONS, explore(ITERATIONS, schedules=3).findings())
    assert {label: iterations(race) for label, race in found.items()} == EXPECTED


@pytest.mark.parametrize("target", ["host", "s390x"])
def test_running_again_has_the_same_input_and_no_effect(folder, target):
    command = [*INSPECTOR, "check", EFFECTS, "--target", target]
    done = subprocess.run(command, input="12\n", cwd=folder, capture_output=True, text=True, check=False)
    assert "i = 12" in done.stderr
    assert "i = 77" in done.stderr
    assert (done.stdout, done.stderr.count("begun")) == ("done\n", 1)
    assert files(folder) == {"counter": "71\n", "log": "12\n", "new": "1\n", "old": "2\n"}


@pytest.mark.parametrize(("when", "expected"), [("before", [{}, {}]), ("after", [{"i": 12}, {"i": 77}])])
def test_another_program_is_started_once(folder, when, expected):
    result = assess(check(EFFECTS, folder=folder, stdin=folder / "input", arguments=[when]))
    assert files(folder)["log"] == "12\nstarted\n"
    assert [*map(iterations, races_in(result.findings))] == [expected]
    assert ["started another program" in message for message in lacks(result)] == [True] * (when == "before")


@pytest.mark.parametrize("stop", [Cancelled, KeyboardInterrupt])
def test_stopping_the_second_look_keeps_the_first_run(stop):
    def progress(activity, fraction):
        if "again" in activity:
            raise stop

    trace = check(ITERATIONS, progress=progress)
    assert trace.outcome.ending is Ending.EXITED
    assert {label: iterations(race) for label, race in labelled(ITERATIONS, trace.findings).items()} == {
        label: [{}, {}] for label in EXPECTED
    }


def test_a_library_of_the_users_is_loaded_once(folder):
    library = folder / "noisy.c"
    library.write_text(
        "#include <stdio.h>\n"
        f'__attribute__((constructor)) void greet(void) {{ fclose(fopen("{folder}/loaded", "wx") ?: '
        f'fopen("{folder}/twice", "w")); }}'
    )
    subprocess.run([tool("gcc"), "-shared", "-fPIC", library, "-o", folder / "libnoisy.so"], check=True)
    source = folder / "calling.c"
    source.write_text("void greet(void), (*kept)(void) = greet;\n" + (PROGRAMS / "counter.c").read_text())
    result = assess(check(source, libraries=["noisy"], library_folders=[folder]))
    assert races_in(result.findings)
    assert ["libnoisy.so" in message for message in lacks(result)] == [True]
    assert [(folder / name).exists() for name in ("loaded", "twice")] == [True, False]


def test_a_message_is_sent_once(tmp_path):
    source = tmp_path / "sending.c"
    source.write_text("""
        #include <sys/socket.h>
        #include <sys/un.h>
        __attribute__((constructor)) static void send_one(void) {
          struct sockaddr_un to = {AF_UNIX, "box"};
          sendto(socket(AF_UNIX, SOCK_DGRAM, 0), "hello", 5, 0, (struct sockaddr *)&to, sizeof to);
        }""")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as box, chdir(tmp_path):
        box.bind("box")
        result = assess(check([source, PROGRAMS / "counter.c"]))
        assert box.recv(100) == b"hello"
        with pytest.raises(BlockingIOError):
            box.recv(100)
    assert races_in(result.findings)
    assert ["opened a socket" in message for message in lacks(result)] == [True]


def test_a_program_with_its_own_mpi_stubs_is_run_again(tmp_path):
    path = tmp_path / "stubs.c"
    path.write_text(
        "int sum;\nint MPI_Init(void) { return 0; }\nint main(void) {\nMPI_Init();\n"
        "#pragma omp parallel for\nfor (int i = 0; i < 64; i++) sum += i;\n}\n"
    )
    (race,) = races_in(check(path).findings)
    assert all("i" in dict(item.iteration) for item in race.evidence[:2])
