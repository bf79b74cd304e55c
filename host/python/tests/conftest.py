import os
import shutil
import subprocess

import pytest


@pytest.fixture
def binary():
    return os.path.abspath(shutil.which(os.environ.get("FLATSAT_BINARY", "flatsat")))


@pytest.fixture
def run_flatsat(binary):
    return lambda *arguments: subprocess.run([binary, *arguments], check=True, timeout=60)
