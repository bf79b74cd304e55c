"""The bus monitor, on a run and on a recording."""

import json
import re

from playwright.sync_api import expect


def rows(page):
    return page.get_by_role("grid", name="Messages").get_by_role("rowgroup").get_by_role("row")


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_a_cut_bus_a_shows_retries_on_bus_b(console, page):
    console("demo", tab="Bus monitor")
    page.get_by_role("button", name="Trigger on error").click()
    expect(page.get_by_role("button", name="Trigger on error")).to_have_attribute("aria-pressed", "true")
    expect(rows(page).filter(has_text="retry")).to_have_count(0)
    tab(page, "Overview")
    with page.expect_response("**/api/command"):
        page.get_by_role("button", name="Cut bus A").click()
    page.get_by_role("button", name="Moon", exact=True).click()
    tab(page, "Bus monitor")

    expect(page.get_by_text("Triggered by an error")).to_be_visible()
    expect(rows(page).filter(has_text="trigger")).to_contain_text("timeout")
    retry = rows(page).filter(has_text="retry on B").first
    expect(retry.get_by_role("gridcell").nth(2)).to_have_text("B")
    expect(retry).not_to_contain_text("timeout")
    retry.click()
    expect(page.get_by_label("Message", exact=True)).to_contain_text("on the other bus")


def test_a_free_run_says_what_was_not_watched_and_still_triggers(console, page):
    console("demo", "busload", "--speed", "max", "--for", "1000h", "--no-record", tab="Bus monitor")
    expect(page.get_by_text(re.compile(r"Too fast to watch whole: .* [\d,]{2,} stretches"))).to_be_visible()
    with page.expect_response("**/api/bus_capture"):
        page.get_by_role("button", name="Trigger on error").click()
    tab(page, "Overview")
    page.get_by_role("button", name="Off for a second").click()
    tab(page, "Bus monitor")
    expect(rows(page).filter(has_text="trigger")).to_contain_text("timeout")


def test_a_run_shows_the_values_of_its_interface_table(console, page):
    console("demo", "aocs", tab="Bus monitor")
    expect(rows(page).filter(has_text="gyro.").first).to_be_visible()


def test_a_truncated_recording_scrolls_to_its_last_message_and_names_the_place(
    run_flatsat, console, page, tmp_path
):
    run_flatsat("new", "bench", "--from", "busload")
    run_flatsat("run", "bench/bench.toml", "--local", "--for", "60s", "--speed", "max", "--out", "out")
    file = tmp_path / "out" / "bus.c10"
    file.write_bytes(file.read_bytes()[:-5001])
    dump = run_flatsat("bus", "dump", str(file), "--format", "jsonl")
    lines = dump.stdout.splitlines()
    console("bus", "view", str(file))

    expect(page.get_by_text(re.search(r"at byte \d+", dump.stderr)[0])).to_be_visible()
    expect(page.get_by_role("grid")).to_have_attribute("aria-rowcount", str(len(lines) + 1))
    last = json.loads(lines[-1])
    page.locator(".monitor .bar").evaluate("bar => bar.scrollTop = bar.scrollHeight")
    expect(rows(page).last).to_contain_text(f"{last['time_s']:.7f}")
    page.get_by_role("grid").press("Home")
    expect(page.get_by_label("Message", exact=True)).to_contain_text(f"{json.loads(lines[0])['time_s']:.7f}")

    page.get_by_label("Terminal").fill(str(last["terminal"]))
    chosen = run_flatsat("bus", "dump", str(file), "--terminal", str(last["terminal"]))
    expect(page.get_by_role("grid")).to_have_attribute("aria-rowcount", str(len(chosen.stdout.splitlines())))
    page.get_by_label("Terminal").fill("32")
    expect(page.get_by_text("give numbers from 0 to 31")).to_be_visible()


def test_what_is_no_recording_is_refused(run_flatsat, tmp_path):
    (tmp_path / "notes.c10").write_text("no packets here")
    refusal = run_flatsat("bus", "view", "notes.c10", check=False)
    assert refusal.returncode == 2 and "notes.c10: not a Chapter 10 recording" in refusal.stderr
