"""`verify --console`: the verdicts, and failing runs in consoles of their own."""

import json
import shlex
import signal
import socket
import time
from urllib.parse import urlsplit

import pytest
from conftest import PATIENCE
from playwright.sync_api import expect

FDIR = ["demo", "fdir", "--set", "campaign.max_runs=30", "--jobs", "1"]


def open_first(page):
    """Opens the first failing run that is shown. Gives the row and the run's page."""
    row = page.get_by_role("table", name="Failing runs").get_by_role("row").filter(has_text="Open").first
    with page.context.expect_page() as opened:
        row.get_by_role("button", name="Open").click()
    expect(opened.value.locator("#state")).to_contain_text("HELD")
    return row, opened.value


def wait_until_closed(url):
    address, deadline = urlsplit(url), time.monotonic() + PATIENCE
    while True:
        with socket.socket() as probe:
            if probe.connect_ex((address.hostname, address.port)):
                return
        assert time.monotonic() < deadline, "the opened run is still there"
        time.sleep(0.05)


def test_a_failing_run_is_repeated_exactly_and_the_results_are_unchanged(
    console, page, run_flatsat, tmp_path
):
    unwatched = run_flatsat(*FDIR, "--out", "unwatched", check=False)
    flatsat = console(*FDIR, "--out", "out")
    expect(page.get_by_role("button", name="End")).to_be_enabled()
    report = json.loads((tmp_path / "out/report.json").read_text())
    expected = next(p for p in report["properties"] if p["variant"] == "no_retries" and p["failing_run"])
    failing = expected["failing_run"]

    page.get_by_role("button", name="no_retries").click()
    card = page.locator(".campaign-card").filter(has_text=f"{expected['name']} (no_retries)")
    expect(card.locator(".test")).to_have_count(100)
    expect(card.locator(".test.bad")).to_have_count(
        sum(row["verdict"] == "false" for row in expected["table"])
    )
    page.get_by_role("combobox", name="Property").select_option(expected["name"])
    row, run = open_first(page)
    expect(row.get_by_role("cell").nth(1)).to_have_text(str(failing["seed"]))
    expect(row).to_contain_text(f"{failing['at_s']:.6f}")

    expect(run.locator("#time")).to_contain_text("00:00:00.000")
    run.get_by_role("button", name="Run to failure").click()
    expect(run.get_by_role("button", name="Run to failure")).to_have_attribute("aria-busy", "false")
    expect(run.get_by_role("button", name="Run to failure")).to_be_disabled()
    expect(run.locator("#time")).to_contain_text(f"00:00:{failing['at_s']:09.6f}"[:-3])
    run.get_by_role("button", name="Run", exact=True).click()
    expect(run.locator("#state")).to_contain_text("AT THE END")

    page.get_by_role("button", name="End").click()
    assert flatsat.wait() == unwatched.returncode
    assert "stays until End" in flatsat.output()
    wait_until_closed(run.url)
    assert (tmp_path / "out/report.csv").read_text() == (tmp_path / "unwatched/report.csv").read_text()
    run_flatsat(*shlex.split(failing["replay"])[1:], "--out", "replayed", check=False)
    (opened,) = (tmp_path / "out/opened").iterdir()
    assert (opened / "bus.c10").read_bytes() == (tmp_path / "replayed/bus.c10").read_bytes()


@pytest.mark.parametrize("ending, status", [(signal.SIGINT, 3), (signal.SIGKILL, -signal.SIGKILL)])
def test_an_opened_run_does_not_outlive_a_campaign_in_progress(console, page, ending, status):
    endless = ["--set", "campaign.delta=1e-6", "--set", "campaign.max_runs=1000000000"]
    flatsat = console("demo", "mci", "--jobs", "1", *endless)
    figures = page.locator(".campaign-progress .mono")
    expect(figures).to_contain_text("runs")
    expect(figures).not_to_have_text(figures.inner_text())
    expect(page.get_by_role("button", name="End")).to_be_disabled()
    _, run = open_first(page)
    flatsat.process.send_signal(ending)
    assert flatsat.wait() == status
    wait_until_closed(run.url)
    expect(page.locator("#banner")).to_contain_text("Link lost")
