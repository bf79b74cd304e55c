"""Follows pages of the manual as a reader would, each in an empty folder. blocks.py explains the marks."""

import contextlib
import os
import random
import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from blocks import commands
from PIL import Image
from terminal import Terminal

CHECKOUT = Path(__file__).parents[2]
PAGES = ["README.md", "docs/tutorial.md", "docs/aocs.md", "docs/store.md", "docs/obsw.md", "docs/fdir.md"]
# The ports that pages give to gdb and simNetwork.
PORTS = ["3333", "15530"]
BINARY = os.environ.get("FLATSAT_BINARY", "flatsat")


def free_port():
    """One below those that Linux hands out, so that no connection takes it before the page does."""
    while True:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", random.SystemRandom().randrange(20000, 32768)))
            return probe.getsockname()[1]


@pytest.fixture
def follow(tmp_path):
    home, notes, programs = folders = [tmp_path / name for name in ["home", "notes", "bin"]]
    for folder in folders:
        folder.mkdir()
    binary = shutil.which(BINARY)
    (programs / "flatsat").symlink_to(os.path.abspath(binary))
    # The one file that a reader is taken to have.
    Image.radial_gradient("L").resize((32, 32)).save(home / "photo.png")

    def follow(name, page):
        for port in PORTS:
            page = re.sub(rf"\b{port}\b", str(free_port()), page)
        steps = commands(name, page)
        assert steps, f"{name} has no command"
        for command in steps:
            terminal.run(command)
        terminal.finish()

    with contextlib.closing(Terminal(home, notes, programs)) as terminal:
        yield follow


@pytest.mark.parametrize("name", PAGES)
def test_a_page_does_what_it_shows(follow, name):
    follow(name, (CHECKOUT / name).read_text())


def is_understood(arguments):
    # Help is given only once all before it has been parsed, and nothing is run.
    return subprocess.run([BINARY, *shlex.split(arguments), "--help"], capture_output=True).returncode == 0


def test_every_other_page_names_only_commands_and_options_that_exist():
    pages = [page for page in (CHECKOUT / "docs").glob("*.md") if f"docs/{page.name}" not in PAGES]
    text = "".join(page.read_text() for page in pages)
    blocks = "".join(re.findall(r"^```(?:sh|console)\b.*?^```", text, re.M | re.S))
    lines = re.findall(r"^(?:\$ )?flatsat ([^#&>|\n]+)", blocks, re.M)
    assert len(lines) > 20 and not is_understood("run bench.toml --spwan")
    assert [line for line in lines if not is_understood(line)] == []


@pytest.mark.parametrize(
    ("info", "body", "complaint"),
    [
        ("toml", "a = 1", "neither run nor marked"),
        ("", "true", "neither run nor marked"),
        ("sh", "cargo --version", "mark this block"),
        ("sh skip", "true", "needs a reason"),
        ("sh staus=1", "false", "unknown marks"),
        ("sh", "false && true\ntrue", "status 1 from page:1: false"),
        ("sh", "false | cat", "status 1"),
        ("sh", "false &\ntrue", "status 1"),
        ("sh status=2", "true", "status 0"),
        ("sh interrupt", "true", "no console"),
        ("console", "$ echo 10 passed\n0 passed", "no line '0 passed'"),
        ("console", "$ seq 2\n2\n1", "no line '1'"),
    ],
)
def test_a_wrong_page_fails(follow, info, body, complaint):
    with pytest.raises(AssertionError, match=complaint):
        follow("page", f"```{info}\n{body}\n```\n")
