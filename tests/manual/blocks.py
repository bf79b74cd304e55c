"""Reads a page's fenced blocks as files to write and commands to run.

The words after a fence's language, which readers do not see, say what a block is:

    sh               Commands, each of which must succeed
    console          The same after "$ ". Lines after "(gdb) " are typed into the command, and the others
                     must be lines of its output, in that order; "..." stands for any text
    status=N         The last command ends with that status
    interrupt        The last command serves the console until it is interrupted
    file=NAME        The content of a file; append=NAME adds to one
    skip="REASON"    Not run
"""

import re
import shlex
from dataclasses import dataclass, field

FENCE = re.compile(r"^ *(```+|~~~+)(.*)\n((?s:.*?))^ *\1 *$", re.MULTILINE)
# One line, with its continuations and its here-document.
SHELL_COMMAND = re.compile(r"^(?=.)(?:.*\\\n)*(?:.*<<'(\w+)'\n(?s:.*?)^\1$|.*)", re.MULTILINE)
PROMPTED_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
INSTALLS = re.compile(r"(cargo|sudo|apt|pip|curl|git) ")
GDB_PROMPT = "(gdb) "


@dataclass
class Command:
    place: str
    text: str
    typed: str = ""
    shown: list[str] = field(default_factory=list)
    status: int = 0
    is_interrupted: bool = False


def commands(name, page):
    found = []
    for fence in FENCE.finditer(page):
        line = page.count("\n", 0, fence.start()) + 1
        found += block_commands(f"{name}:{line}", fence[2], fence[3])
    return found


def block_commands(place, info, body):
    language, *words = shlex.split(info) or [""]
    marks = dict(word.partition("=")[::2] for word in words)
    unknown = marks.keys() - {"skip", "file", "append", "status", "interrupt"}
    assert not unknown, f"{place}: unknown marks {unknown}"
    if "skip" in marks:
        assert marks["skip"], f"{place}: skip needs a reason"
        return []
    for mark, redirection in [("file", ">"), ("append", ">>")]:
        if mark in marks:
            path = shlex.quote(marks[mark])
            return [Command(place, f'mkdir -p "$(dirname {path})" && cat {redirection} {path}', typed=body)]
    if language == "sh":
        found = [Command(place, match[0]) for match in SHELL_COMMAND.finditer(body)]
    elif language == "console" and body.startswith("$ "):
        found = [prompted(place, *match.groups()) for match in PROMPTED_COMMAND.finditer(body)]
    else:
        raise AssertionError(f"{place}: this block is neither run nor marked; see {__file__}")
    for command in found:
        assert not INSTALLS.match(command.text), f"{place}: mark this block with skip: {command.text}"
    found[-1].status = int(marks.get("status", 0))
    found[-1].is_interrupted = "interrupt" in marks
    return found


def prompted(place, text, rest):
    command = Command(place, text)
    for line in filter(str.strip, rest.splitlines()):
        if line.startswith(GDB_PROMPT):
            command.typed += line.removeprefix(GDB_PROMPT) + "\n"
        else:
            command.shown.append(line)
    return command


def first_missing(shown, output):
    """The first shown line that the output lacks, if any. The width of spaces does not count."""
    lines = (" ".join(line.split()) for line in output.replace(GDB_PROMPT, "").splitlines())
    for wanted in shown:
        pattern = ".*".join(map(re.escape, " ".join(wanted.split()).split("...")))
        if not any(re.fullmatch(pattern, line) for line in lines):
            return wanted
    return None
