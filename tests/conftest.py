import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder with `data/` and `reference/`: other people's files, kept outside the project."""
    folder = Path(os.environ.get("STEG_TEST_DATA", "/nonexistent"))
    if not (folder / "reference").is_dir():
        pytest.skip("STEG_TEST_DATA does not name the folder of test images")
    return folder.resolve()
