"""The pytest plugin and the manual's examples, in a user's folder."""

import os
import re
import sys
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[3] / "docs/python.md"
COUNTS = "def test_counts(bench):\n    bench.run_for('1s')\n    assert bench.read('tick.count') == 100\n"


@pytest.fixture
def project(binary, pytester, run_flatsat, monkeypatch):
    """A folder with the `signals` bench, where nothing says where flatsat is."""
    run_flatsat("new", "signals", "--from", "signals")
    monkeypatch.delenv("FLATSAT_BINARY", raising=False)
    monkeypatch.setenv("PATH", str(pytester.path))
    return pytester


def test_the_manuals_examples_run_as_written(project, binary, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(binary))
    script, test = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[:2]
    result = project.run(sys.executable, project.makepyfile(example=script))
    assert result.ret == 0
    assert result.outlines == re.findall(r"print\(.*# (.*)", script)
    (project.path / "signals/test_amplifier.py").write_text(test)
    project.runpytest_subprocess("signals").assert_outcomes(passed=2)


def test_settings_name_the_binary_and_the_bench(project, binary):
    project.makepyfile(COUNTS)
    project.runpytest_subprocess().stdout.fnmatch_lines(["*no bench.toml in or above*"])
    project.makeini("[pytest]\nflatsat_bench = signals/bench.toml")
    project.runpytest_subprocess().stdout.fnmatch_lines(["*cannot find the program flatsat*"])
    project.runpytest_subprocess(f"--flatsat-binary={binary}").assert_outcomes(passed=1)
    project.makeini(f"[pytest]\nflatsat_bench = signals/bench.toml\nflatsat_binary = {binary}")
    project.runpytest_subprocess().assert_outcomes(passed=1)
