"""Measures the console in Chromium, and prints a list of figures. Usage: console_speed.py FLATSAT WHAT ..."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

BINARY, WHAT, *ARGUMENTS = sys.argv[1:]
PATIENCE_MS = 120_000
NEXT_FRAME = "new Promise(requestAnimationFrame)"
PLOTS = 20
NOISE = f'models.noise={{kind="signal.noise",period="10ms",copies={PLOTS}}}'
RATES = """async (seconds) => {
    let [frames, updates] = [0, 0];
    const clock = new MutationObserver(() => updates++);
    clock.observe(document.getElementById("time"), { childList: true });
    for (const end = performance.now() + 1000 * seconds; performance.now() < end; frames++) {
        await new Promise(requestAnimationFrame);
    }
    clock.disconnect();
    return [frames / seconds, updates / seconds];
}"""


@contextmanager
def started(*arguments):
    with subprocess.Popen(
        [BINARY, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as it:
        try:
            yield it
        finally:
            it.kill()


def visit(page, process):
    said = []
    for line in process.stderr:
        if line.startswith("console on "):
            return page.goto(line.split()[-1], wait_until="commit")
        said.append(line)
    sys.exit("".join(said))


def until(page, condition):
    """Asks at each frame. Playwright's own waits back off, which would add to the times."""
    wait = f"while (!({condition}) && performance.now() < {PATIENCE_MS}) await {NEXT_FRAME}"
    assert page.evaluate(f"async () => {{ {wait}; return Boolean({condition}) }}"), f"never: {condition}"


def real_time(bench, *more):
    return started("run", bench, "--local", "--speed", "1", "--for", "1h", "--no-record", "--console", *more)


def paint(page, bench):
    with real_time(bench) as process:
        visit(page, process)
        until(page, "/\\d/.test(document.querySelector('.tiles')?.textContent)")
        values = page.evaluate("performance.now()")
        first = "performance.getEntriesByName('first-contentful-paint')[0]"
        until(page, first)
        return [page.evaluate(f"{first}.startTime"), values]


def plots(page, bench, seconds):
    with real_time(bench, "--set", NOISE) as process:
        visit(page, process)
        page.get_by_role("tab", name="Model shop").click()
        for number in range(1, PLOTS + 1):
            page.get_by_label("Search the models").fill(f"noise{number}.value")
            page.keyboard.press("Enter")
            page.keyboard.press("p")
        assert page.locator("#view-shop canvas").count() == PLOTS
        tools, heaps = page.context.new_cdp_session(page), []
        for _ in range(2):
            rates = page.evaluate(RATES, float(seconds) / 2)
            tools.send("HeapProfiler.collectGarbage")
            heaps.append(tools.send("Runtime.getHeapUsage")["usedSize"])
        return [*rates, heaps[1] / heaps[0]]


def cost(page, bench, seconds, *options):
    def run(tab):
        with tempfile.TemporaryDirectory(dir=".") as out:
            line = ["run", bench, "--local", "--for", f"{seconds}s", "--out", out, "--json", *options]
            with started(*line, *(["--console", "--hold"] if tab else [])) as process:
                if tab:
                    visit(page, process)
                    page.get_by_role("tab", name=tab).click()
                    page.get_by_role("button", name="Run", exact=True).click()
                    page.get_by_text("AT THE END").wait_for()
                    page.keyboard.press("e")
                    page.keyboard.press("Enter")
                summary = json.load(process.stdout)
                usage = os.wait4(process.pid, 0)[2]
        page.goto("about:blank")
        return usage.ru_utime + usage.ru_stime, [summary[key] for key in ("events", "bus_messages", "values")]

    (alone, result), *watched = map(run, [None, "Overview", "Bus monitor"])
    assert all(theirs == result for _, theirs in watched), "the page changed the run's result"
    return [spent / alone for spent, _ in watched]


def recording(page, file, messages):
    def since(start):
        return 1000 * (time.perf_counter() - start)

    rows = int(messages) + 1
    start = time.perf_counter()
    with started("bus", "view", file) as process:
        visit(page, process)
        until(page, "document.querySelector('.rows > div')")
        first = since(start)
        until(page, f"document.querySelector('[role=grid]').ariaRowCount == {rows}")
        indexed, start = since(start), time.perf_counter()
        page.get_by_role("grid").press("End")
        until(page, f"document.querySelector('.rows > :last-child').ariaRowIndex == {rows}")
        return [first, indexed, since(start)]


with sync_playwright() as playwright:
    chromium = shutil.which(os.environ.get("FLATSAT_BROWSER", "chromium"))
    browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
    page = browser.new_page(viewport={"width": 1920, "height": 1400})
    page.set_default_timeout(PATIENCE_MS)
    measure = {"paint": paint, "plots": plots, "cost": cost, "recording": recording}[WHAT]
    print(json.dumps(measure(page, *ARGUMENTS)))
