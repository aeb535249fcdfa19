import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def wrappers_of_their_own(tmp_path_factory):
    """So that the tests leave nothing in the user's data folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", os.fspath(tmp_path_factory.mktemp("data")))
        yield
