import os
import tempfile
from pathlib import Path

import pytest


def pytest_configure(config: pytest.Config) -> None:
    """Let all tests of a run, its workers and its subprocesses share what they compile."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="jaxmle-tests-")
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("MPLBACKEND", "agg")


@pytest.fixture(autouse=True, scope="module")
def _room_for_compiled_code() -> None:
    from jaxmle.core.xla import make_room  # only now, so that JAX sees the settings above

    make_room()


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of real networks, which may not be redistributed with the project."""
    default = Path(__file__).parent.parent.parent / "shared" / "data"
    folder = Path(os.environ.get("JAXMLE_DATA", default))
    if not folder.is_dir():
        pytest.skip("the real networks are absent: set JAXMLE_DATA to their folder")
    return folder
