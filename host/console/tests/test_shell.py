"""The page's frame: control bar, log, topology, model shop, and what it says when the link is lost."""

import os
import pty
import re
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
STALE = re.compile("stale")
BENCH = f"""
[models.tick]
kind = "signal.counter"
period = "10ms"

[models.amp]
kind = "signal.gain"
gain = 2
unit = "{MARKUP}"

[models.bc]
kind = "mil1553.controller"
minor_frame = "10ms"
messages = [{{ name = "torque", to = {{ terminal = 5, subaddress = 1 }}, data = [100] }}]

[models.wheel]
kind = "mil1553.terminal"
address = 5
subaddresses = [{{ number = 1, direction = "receive" }}]

[models.follower]
kind = "signal.gain"
gain = 1

[[connections]]
from = "amp.output"
to = "follower.input"
"""


@pytest.fixture
def held(console, page, tmp_path):
    """Opens a held run of a bench on the model shop."""

    def held(text=BENCH, name="bench.toml"):
        (tmp_path / name).write_text(text)
        flatsat = console(
            "run", name, "--hold", "--speed", "1", "--no-record", "--out", "out", tab="Model shop"
        )
        expect(page.locator("#state")).to_contain_text("HELD")
        return flatsat

    return held


def press(page, label):
    page.get_by_role("button", name=label, exact=True).last.click()


def choose(page, path):
    page.get_by_label("Search the models").fill(path)
    page.get_by_role("treeitem", name=path, exact=True).click()


def give(page, path, verb, text):
    choose(page, path)
    page.get_by_label("New value").fill(text)
    press(page, verb)


def test_the_bar_and_its_keys_steer_the_run(held, page):
    flatsat = held()
    time, state = page.locator("#time"), page.locator("#state")
    press(page, "Store")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Stored state-1")).to_be_visible()
    page.keyboard.press("r")
    expect(state).to_contain_text("RUNNING")
    expect(time).not_to_have_text("00:00:00.000")
    page.keyboard.press("+")
    expect(page.get_by_label("Speed")).to_have_attribute("data-speed", "2")
    page.keyboard.press("h")
    expect(state).to_contain_text("HELD")
    press(page, "Restore")
    page.keyboard.press("Enter")
    expect(time).to_have_text("00:00:00.000")
    choose(page, "tick.count")
    expect(page.locator("#shop-value")).to_have_text("0")
    press(page, "Step")
    expect(page.locator("#shop-value")).to_have_text("1")

    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Step one instant")
    press(page, "Close")
    press(page, "End")
    press(page, "End the run")
    assert flatsat.wait() == 0
    expect(page.locator("#banner")).to_contain_text("ended")
    expect(page.locator("body")).to_have_class(STALE)


def test_the_theme_follows_the_system_until_it_is_switched(held, page):
    held()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_css("color-scheme", scheme)
    press(page, "Theme")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_the_shop_writes_forces_and_calls(held, page):
    held()
    value = page.locator("#shop-value")
    give(page, "amp.input", "Write", "1.5")
    choose(page, "amp.output")
    expect(value).to_have_text("3")
    give(page, "bc.torque", "Write", "beef")
    expect(value).to_have_text("BEEF")
    give(page, "tick.count", "Force", "9007199254740993")
    expect(page.get_by_role("treeitem", name="tick.count")).to_contain_text("9007199254740993")
    expect(page.get_by_role("treeitem", name="tick.count").get_by_text("forced")).to_be_visible()
    press(page, "Release")
    give(page, "tick.count", "Write", "0x2A")
    expect(value).to_have_text("42")
    choose(page, "tick.reset")
    press(page, "Call")
    expect(page.get_by_text("Replied 42")).to_be_visible()


def test_a_plot_draws_its_field(held, page):
    held()
    choose(page, "tick.count")
    press(page, "Plot")
    press(page, "Run")
    # The line is the only blue on the canvas, and a counter's goes up.
    rises = """canvas => {
        const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const line = [];
        for (let at = 0; at < data.length; at += 4) {
            if (data[at + 3] > 99 && data[at + 2] - data[at] > 99) line.push(at / 4 % width);
        }
        return line[0] > width * 0.75 && line.at(-1) < width * 0.4;
    }"""
    canvas = page.locator("#view-shop canvas")
    assert any(page.wait_for_timeout(100) or canvas.evaluate(rises) for _ in range(300))
    press(page, "Close the plot of tick.count")
    expect(canvas).to_have_count(0)


def test_a_plot_has_no_line_across_a_jump_in_time(held, page):
    held()
    choose(page, "tick.count")
    press(page, "Plot")
    latest = page.locator("#view-shop figcaption b")
    expect(latest).to_have_text("0")
    page.evaluate("import('./core.js').then(core => core.command({ do: 'speed', speed: null }))")
    page.evaluate("import('./core.js').then(core => core.command({ do: 'until', value: 5 }))")
    expect(latest).to_have_text("501")
    coloured = """async canvas => {
        await new Promise(requestAnimationFrame);
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((red, at) => at % 4 == 0 && data[at + 3] > 99 && data[at + 2] - red > 99).length;
    }"""
    assert 0 < page.locator("#view-shop canvas").evaluate(coloured) < 60


def test_a_demo_goes_on_and_can_be_ended_at_its_end(console, page):
    console("demo", "signals")
    expect(page.locator("#time")).to_contain_text("/ 01:00:00")
    flatsat = console("demo", "signals", "--for", "10ms")
    expect(page.locator("#state")).to_contain_text("AT THE END")
    press(page, "End")
    press(page, "End the run")
    assert flatsat.wait() == 0
    expect(page.locator("#state")).to_contain_text("ENDED")


def test_a_uart_of_any_name_is_known(console, page):
    tty = 'tty={kind="apbuart",address=0x80000100,interrupt=3}'
    console(
        "demo", "--local", "--set", "models.obc.devices.uart.kind=none", "--set", f"models.obc.devices.{tty}"
    )
    press(page, "Cut bus A")
    page.get_by_label("Kind of lines").select_option("UART")
    lines = page.get_by_role("log").locator(".line")
    expect(lines.first).to_contain_text("tty: ")
    expect(lines.filter(has_not_text="tty: ")).to_have_count(0)


def test_the_bench_takes_each_template_that_suits_it(held, page):
    held()
    choose(page, "wheel.vector")
    template = page.get_by_label("Template")
    for name in template.locator("option").all_inner_texts():
        template.select_option(name)
        with page.expect_response("**/api/command") as answer:
            press(page, "Inject")
        # This bench has nothing with a position.
        assert answer.value.ok == (name != "Tile"), f"{name}: {answer.value.text()}"
    expect(page.get_by_role("log")).to_contain_text("stimuli")


def test_a_refusal_says_why(held, page):
    held()
    give(page, "tick.count", "Write", "1.5")
    expect(page.get_by_role("alert").last).to_contain_text("not of the type int")
    press(page, "Dismiss")
    page.get_by_label("Stimulus").fill('inject = "state"\ntarget = "nobody"\nstate = "off"')
    press(page, "Inject")
    expect(page.get_by_role("alert").last).to_contain_text(re.compile("Refused: inject: .*nobody"))


def test_markup_stays_text(held, page):
    # A call's reply goes to the log, and the bus's refusal quotes its argument.
    call = f"""[[timeline]]\nat = "0s"\ncall = "bus.inject"\nargument = '"{MARKUP}" = 1'"""
    held(BENCH + call, name="<i>bench.toml")
    choose(page, "amp.output")
    press(page, "Plot")
    press(page, "Run")
    for place in (".tree", ".detail", "#view-shop figcaption", "#log"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("h1")).to_contain_text("<i>bench")
    page.get_by_label("Filter the log").fill("no line has this")
    expect(page.get_by_role("log")).to_be_empty()
    expect(page.locator("img[src=x], b:text-is('bold'), h1 i")).to_have_count(0)


def test_a_large_shop_reads_only_what_is_in_sight(held, page):
    held('[models.amp]\nkind = "signal.gain"\ngain = 7\ncopies = 2500')
    page.get_by_label("Search the models").fill("amp")
    expect(page.get_by_text("12500 found")).to_be_visible()
    page.get_by_role("tree").press("End")
    expect(page.get_by_role("treeitem", name="amp2500.gain")).to_contain_text("7")
    with page.expect_request("**/api/frame") as request:
        pass
    assert 0 < len(request.value.post_data_json["read"]) < 50
    assert page.get_by_role("treeitem").count() < 50
    page.get_by_role("tab", name="Topology").click()
    with page.expect_request(lambda request: request.post_data_json.get("read") == []):
        pass


def test_a_lost_link_is_said_and_mended(held, page, start):
    flatsat = held()
    body, banner = page.locator("body"), page.locator("#banner")
    page.context.set_offline(True)
    expect(banner).to_contain_text("Link lost")
    expect(body).to_have_class(STALE)
    expect(page.get_by_role("button", name="Step", exact=True)).to_be_disabled()
    page.context.set_offline(False)
    expect(body).not_to_have_class(STALE)
    expect(page.locator("#state")).to_contain_text("HELD")

    flatsat.kill()
    expect(page.locator("#state")).to_contain_text("NO LINK")
    successor = start("demo", "signals", "--hold", f"--console={urlsplit(flatsat.url).netloc}")
    expect(banner).to_contain_text("token")
    page.goto(successor.url)
    expect(page.locator("h1")).to_contain_text("signals")
    expect(body).not_to_have_class(STALE)


def test_the_topology_shows_units_nodes_and_cuts(console, page):
    console("demo", "mixed", "--hold", tab="Topology")
    unit = lambda name: page.get_by_role("group", name=name, exact=True)  # noqa: E731
    expect(unit("gyro")).to_contain_text(re.compile("RT 6.*simulated.*remote: IO1"))
    expect(unit("bc")).to_contain_text("BC")
    expect(unit("io")).to_contain_text("real time")
    expect(unit("Node IO1").locator("[aria-current=true]")).to_have_text("Up&Down")
    expect(page.locator("#armed")).to_be_hidden()
    press(page, "Cut A")
    expect(page.get_by_text("A is cut")).to_be_visible()
    press(page, "Mend A")
    expect(page.get_by_text("A is cut")).to_be_hidden()


def test_armed_is_on_every_view(console, page, tmp_path):
    (tmp_path / "bench.toml").write_text(BENCH)
    console("run", "bench.toml", "--speed", "1", "--arm", tab="Topology")
    for tab in page.get_by_role("tab").all():
        tab.click()
        expect(page.locator("#armed")).to_be_in_viewport()
    expect(page).to_have_title(re.compile("ARMED"))


def test_a_real_unit_stands_out(held, page):
    # No hardware is attached, so the server's answer is altered. A foreign node may name a kind as it likes.
    def make_real(route):
        hello = route.fetch().json()
        next(model for model in hello["models"] if model["name"] == "wheel").update(real=True, kind=MARKUP)
        route.fulfill(json=hello)

    page.route("**/api/hello", make_real)
    held()
    page.get_by_role("tab", name="Topology").click()
    wheel = page.get_by_role("group", name="wheel", exact=True)
    expect(wheel).to_contain_text(MARKUP + "◆ REAL")
    expect(page.get_by_role("group", name="bc", exact=True)).not_to_contain_text("REAL")


def test_a_short_run_that_a_person_starts_stays_for_them(binary, run_flatsat, page, tmp_path):
    run_flatsat("new", ".", "--from", "signals")
    screen, terminal = pty.openpty()
    command = [binary, "run", "bench.toml", "--local", "--for", "1ms", "--console"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=terminal) as flatsat:
        os.close(terminal)
        try:
            with open(screen) as lines:
                page.goto(next(line for line in lines if "console on " in line).split()[-1])
                expect(page.locator("#state")).to_contain_text("AT THE END")
                flatsat.terminate()
                assert flatsat.wait() == 0
        finally:
            flatsat.kill()
    assert '"ending": "duration"' in next(tmp_path.glob("runs/*/summary.json")).read_text()
