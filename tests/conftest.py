import os
from pathlib import Path

import pytest


def unavailable(reason):
    """Skip on a developer's machine, but never let CI pass without running the test."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("TICKERTONE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("TICKERTONE_TEST_DATA does not name the folder of public data sets")
    return Path(folder).resolve()
