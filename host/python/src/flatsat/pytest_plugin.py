"""The fixtures `bench` and `start_bench`. pytest loads this by itself once the package is installed."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Protocol, Unpack

import pytest

from ._link import FilePath
from ._process import Options, StartedBench, start


class StartBench(Protocol):
    def __call__(self, file: FilePath | None = None, **options: Unpack[Options]) -> StartedBench: ...


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--flatsat-binary", metavar="FILE", help="the flatsat program, if it is not on PATH")
    parser.addini("flatsat_binary", "the flatsat program, if it is not on PATH")
    parser.addini("flatsat_bench", "the bench file of tests that name none")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "bench(file, **options): what the `bench` fixture starts")


def _configured_path(config: pytest.Config, name: str) -> Path | None:
    folder = config.inipath.parent if config.inipath else config.rootpath
    value: str = config.getini(name)
    return folder / value if value else None


def _binary(config: pytest.Config) -> FilePath | None:
    if given := config.getoption("flatsat_binary"):
        return config.invocation_params.dir / str(given)
    return os.environ.get("FLATSAT_BINARY") or _configured_path(config, "flatsat_binary")


def _nearest_bench(test: Path) -> Path:
    for folder in test.parents:
        if (folder / "bench.toml").is_file():
            return folder / "bench.toml"
    advice = "name a bench with @pytest.mark.bench(FILE), or with the setting flatsat_bench"
    pytest.fail(f"there is no bench.toml in or above {test.parent}: {advice}", pytrace=False)


@pytest.fixture
def start_bench(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[StartBench]:
    """A function like `flatsat.start`, whose benches end with the test. Files are relative to the test's."""
    numbers = count(1)
    with ExitStack() as running:

        def start_one(file: FilePath | None = None, **options: Unpack[Options]) -> StartedBench:
            if file is None:
                file = _configured_path(request.config, "flatsat_bench") or _nearest_bench(request.path)
            if binary := _binary(request.config):
                options.setdefault("binary", binary)
            options.setdefault("out", tmp_path / f"run-{next(numbers)}")
            # pytest shows this when the test fails.
            print(f"flatsat records in {options['out']}")
            return running.enter_context(start(request.path.parent / file, **options))

        yield start_one


@pytest.fixture
def bench(request: pytest.FixtureRequest, start_bench: StartBench) -> StartedBench:
    """A fresh bench, held at time zero. `@pytest.mark.bench(file, **options)` says which."""
    marker = request.node.get_closest_marker("bench")
    return start_bench(*marker.args, **marker.kwargs) if marker else start_bench()
