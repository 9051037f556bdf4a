import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of published data sets. Tests that use it carry the `real_data` mark."""
    folder = Path(os.environ.get("FIELDLENS_DATA", "no such folder"))
    if not (folder / "beijing").is_dir():
        pytest.skip("FIELDLENS_DATA does not name a folder with the published data sets")
    return folder.resolve()
