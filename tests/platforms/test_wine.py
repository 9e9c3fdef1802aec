"""The portable tests, on Windows Python under Wine, with a wheel of this checkout installed."""

import os
import subprocess
from pathlib import Path

import pytest
from harness.box import HOST_CACHE

pytestmark = [pytest.mark.platforms, pytest.mark.posix, pytest.mark.timeout(7200)]

# Taken at import: fetching needs the caller's mirrors. `with-wine` passes none of it to Wine.
OUTER = {**os.environ, "WAKELINE_TEST_HOSTS": str(HOST_CACHE)}
WITH_WINE = Path(__file__).with_name("with-wine")


def test_the_portable_tests_pass_on_windows_python():
    command = [WITH_WINE, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not platforms"]
    command += ["-n", "2"]
    command += ["--ignore", "tests/sim/test_histories.py"]  # too slow under Wine
    command += ["-k", "not test_the_test_reports_each_channel"]  # Apprise times out under Wine
    done = subprocess.run(command, env=OUTER, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-2000:]
