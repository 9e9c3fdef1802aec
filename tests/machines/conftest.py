import sys

import pytest
from harness.machines import Laptop


@pytest.fixture
def laptop(box):
    """The test's own `box` is free to be one of its machines, with the usual fixtures on it."""
    if sys.platform != "linux":
        pytest.skip("a machine's sshd gets its account from bubblewrap")
    with Laptop() as laptop:
        yield laptop
