import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of real networks, which may not be redistributed with the project."""
    default = Path(__file__).parent.parent.parent / "shared" / "data"
    folder = Path(os.environ.get("JAXMLE_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real networks are absent: set JAXMLE_DATA to their folder")
    return folder
