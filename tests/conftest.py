import os

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# The runtime under test reads these, so the caller's own must not reach it.
for name in [name for name in os.environ if name.startswith(("OMP_", "KMP_", "GOMP_"))]:
    del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def wrappers_of_their_own(tmp_path_factory):
    """So that the tests leave nothing in the user's data folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", os.fspath(tmp_path_factory.mktemp("data")))
        yield
