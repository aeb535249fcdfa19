import pytest

from inspector.model.outlined import Outlined, outlined_kind

# As nm, c++filt and llvm-cxxfilt print them for Clang 14 and 22, Flang, GCC and gfortran.
NAMES = {
    Outlined.REGION: [
        ".omp_outlined..10",
        ".omp_outlined._debug__.4",
        "main.omp_outlined",
        "_ZN1n1S2goEi.omp_outlined_debug__.omp_outlined",
        "n::S::go(int) (.omp_outlined_debug__)",
    ],
    Outlined.TASK: [".omp_task_entry.", ".omp_task_entry..3"],
    Outlined.REGION_OR_TASK: [
        "main._omp_fn.12",
        "n::S::go(int) [clone ._omp_fn.0]",
        "__m_MOD_go._omp_fn.1",
        "_QMtallyPadd..omp_par",
        "_ZN1n1S2goEi..omp_par.6",
    ],
    None: [
        "_ZN1n1S2goEi.omp_outlined_debug__.omp.reduction.reduction_func",
        ".omp_task_privates_map.",
        "main._omp_cpyfn.1",
        "count_omp_outlined",
        "my_omp_fn",
        "solver.omp_outlined_calls",
    ],
}


@pytest.mark.parametrize("kind", NAMES)
def test_outlined_functions_are_told_from_their_helpers_and_from_the_users_own(kind):
    assert {name: outlined_kind(name) for name in NAMES[kind]} == dict.fromkeys(NAMES[kind], kind)
