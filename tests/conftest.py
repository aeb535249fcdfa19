import os

import pytest

from tests.selection import left_out

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The runtime under test reads these, so the caller's own must not reach it.
for name in [name for name in os.environ if name.startswith(("OMP_", "KMP_", "GOMP_"))]:
    del os.environ[name]


def pytest_collection_modifyitems(config, items):
    if config.args_source is not pytest.Config.ArgsSource.ARGS and not config.option.keyword:
        dropped = set(left_out(items))
        config.hook.pytest_deselected(items=[*dropped])
        items[:] = [item for item in items if item not in dropped]


@pytest.fixture(scope="session", autouse=True)
def wrappers_of_their_own(tmp_path_factory):
    """So that the tests leave nothing in the user's data folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", os.fspath(tmp_path_factory.mktemp("data")))
        yield
