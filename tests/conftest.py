import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(os.environ.get("SHRINKPATH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no public data at {folder}; set SHRINKPATH_DATA")
    return folder
