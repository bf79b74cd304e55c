"""One shell, into which a page's commands are typed in turn."""

import contextlib
import os
import re
import shlex
import subprocess
import time
import urllib.request

import psutil
from blocks import first_missing

# Far longer than anything here takes; it only turns a hang into a failure.
HANG_S = 120
# Marks all that descends from one shell, daemons included.
OWNER = "FLATSAT_MANUAL_FOLDER"
BACKGROUND = re.compile(r"(.*[^&])&\s*(#.*)?", re.DOTALL)


def wait_for(what, probe):
    deadline = time.monotonic() + HANG_S
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what()}"
        time.sleep(0.01)
    return found


class Job:
    """A command that has been typed, and the files through which the shell speaks of it."""

    def __init__(self, command, folder):
        self.command, self.folder = command, folder
        folder.mkdir()
        (folder / "input").write_text(command.typed)
        for name in ["output", "status", "pid"]:
            (folder / name).touch()

    def path(self, name):
        return shlex.quote(str(self.folder / name))

    def read(self, name):
        return (self.folder / name).read_text(errors="replace")

    def story(self):
        return f"{self.command.place}: {self.command.text}\n{self.read('output')[-4000:]}"

    def script(self, text):
        streams = f"<{self.path('input')} >{self.path('output')} 2>&1"
        return f"eval {shlex.quote(text)} {streams}; echo $? >{self.path('status')}"

    def interrupt(self):
        def address():
            assert not self.read("status"), f"no console from {self.story()}"
            return re.search(r"console on (http://127\.0\.0\.1:\S+)\s", self.read("output"))

        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(wait_for(self.story, address)[1], timeout=HANG_S) as page:
            assert page.headers.get_content_type() == "text/html"
        psutil.Process(int(wait_for(self.story, lambda: self.read("pid")))).terminate()

    def check(self):
        status = int(wait_for(self.story, lambda: self.read("status")))
        assert status == self.command.status, f"status {status} from {self.story()}"
        missing = first_missing(self.command.shown, self.read("output"))
        assert missing is None, f"no line {missing!r} from {self.story()}"


class Terminal:
    def __init__(self, home, notes, programs):
        self.notes, self.jobs = notes, []
        environment = {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(home), OWNER: str(notes)}
        self.shell = subprocess.Popen(
            ["bash", "-o", "pipefail"], stdin=subprocess.PIPE, text=True, cwd=home, env=environment
        )

    def type(self, line):
        print(line, file=self.shell.stdin, flush=True)

    def run(self, command):
        job = Job(command, self.notes / str(len(self.jobs)))
        self.jobs.append(job)
        if background := BACKGROUND.fullmatch(command.text):
            self.type(f"{{ {job.script(background[1])}; }} &")
            return
        if command.is_interrupted:
            start = f"eval {shlex.quote('exec ' + command.text)} &"
            self.type(job.script(f"{start} echo $! >{job.path('pid')}; wait $!"))
            job.interrupt()
        else:
            self.type(job.script(command.text))
        job.check()

    def finish(self):
        """Checks the background jobs too, and that the page has ended all that it began."""
        for job in self.jobs:
            job.check()
        self.shell.communicate(timeout=HANG_S)
        wait_for(lambda: f"the end of {self.processes()}", lambda: not self.processes())

    def processes(self):
        owner = str(self.notes)
        return [p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get(OWNER) == owner]

    def close(self):
        while left := self.processes():
            for process in left:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self.shell.stdin.close()
        self.shell.wait()
