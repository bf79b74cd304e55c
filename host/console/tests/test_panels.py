"""The overview: a bench file's layout, and the panels that the models' fields suggest."""

import base64
import io
import json
import random
import re

import pytest
from PIL import Image
from playwright.sync_api import expect


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def picture_on(page, size):
    """Its pixels, once a picture of this size is whole."""
    expect(page.get_by_text(f"All {3 * size[0] * size[1]:,} bytes")).to_be_visible()
    address = page.get_by_role("img", name="Picture").evaluate("canvas => canvas.toDataURL()")
    shown = Image.open(io.BytesIO(base64.b64decode(address.split(",")[1])))
    assert shown.size == size
    return shown.convert("RGBA").tobytes()


def end(page, flatsat):
    press(page, "End")
    page.get_by_role("dialog").get_by_role("button", name="End the run").click()
    assert flatsat.wait() == 0


def test_moon_on_the_page_is_the_payloads_and_looking_changes_nothing(console, page, run_flatsat, tmp_path):
    run_flatsat("demo", "camera", "--out", "fetched")
    moon = Image.open(tmp_path / "fetched/images/moon.png").convert("RGBA")

    flatsat = console("demo", "--out", "watched")
    expect(page.get_by_text("No picture yet")).to_be_visible()
    press(page, "Moon")
    assert picture_on(page, moon.size) == moon.tobytes()
    expect(page.get_by_role("button", name="Moon")).to_have_attribute("aria-pressed", "true")
    end(page, flatsat)

    commands = (tmp_path / "watched/commands.jsonl").read_text().splitlines()[1:]
    assert len(commands) == 2 and "obc.selector" in commands[0], commands
    run_flatsat("demo", "--replay", "watched", "--out", "unwatched")
    for file in ["bus.c10", "values.csv", "images/moon.png"]:
        assert (tmp_path / "watched" / file).read_bytes() == (tmp_path / "unwatched" / file).read_bytes()

    flatsat = console("demo", "--replay", "watched", "--speed", "max", "--hold", "--out", "replayed")
    expect(page.get_by_text("REPLAY", exact=True)).to_be_visible()
    press(page, "Mars")
    expect(page.get_by_text("a replay takes only its log's commands")).to_be_visible()
    press(page, "Run")
    assert picture_on(page, moon.size) == moon.tobytes()
    end(page, flatsat)


@pytest.mark.parametrize("demo", ["camera", "obsw"])
def test_buttons_choose_among_a_users_pictures_on_either_bus(console, page, tmp_path, demo):
    sizes, settings = {"Mars": (37, 11), "Earth": (16, 45)}, []
    for name, size in sizes.items():
        Image.frombytes("RGB", size, random.Random(name).randbytes(3 * size[0] * size[1])).save(
            tmp_path / f"{name}.png"
        )
        settings += ["--set", f"models.payload.images.{name.lower()}={name}.png"]
    flatsat = console("demo", demo, *settings)
    for name in ["Mars", "Earth", "Mars"]:
        press(page, name)
        assert picture_on(page, sizes[name]) == Image.open(tmp_path / f"{name}.png").convert("RGBA").tobytes()
        press(page, "Cut bus A")
    expect(page.get_by_role("group", name="bus", exact=True)).to_contain_text(re.compile("cut.*Retries[1-9]"))
    end(page, flatsat)


def test_agents_move_on_the_map(console, page):
    console("demo", "mci", "--speed", "max", "--hold")
    legend, agent = page.locator(".legend"), page.locator(".agent:visible", has_text="firefighter").first
    expect(legend).to_contain_text("waiting200")
    before = agent.get_attribute("style")
    press(page, "Run")
    expect(legend).to_contain_text(re.compile("rescued[1-9]"))
    expect(agent).not_to_have_attribute("style", before)


def test_an_opm_object_shows_the_state_that_a_button_gives_it(console, page, tmp_path):
    (tmp_path / "lamp.opl").write_text("Lamp can be dark or brightly lit.\nState dark of Lamp is initial.\n")
    (tmp_path / "bench.toml").write_text("""
        models.room = { kind = "opm", file = "lamp.opl" }
        console.buttons = [{ label = "<b>On", call = "room.state.Lamp.brightly_lit", argument = true }]
    """)
    console("run", "bench.toml", "--hold", "--for", "1s")
    present = page.get_by_role("row", name="Lamp").locator("[aria-current=true]:visible")
    expect(present).to_have_text("dark")
    press(page, "<b>On")
    expect(present).to_have_text("brightly lit")


def test_a_stack_that_is_nearly_full_is_marked(console, page):
    """The demo's program has no operating system, so this list stands in for one."""
    common = {"id": 1, "state": "ready", "priority": 5, "running": False, "stack_size": 1000}
    tasks = [common | {"name": "IDLE", "stack_used": 250}, common | {"name": "CAM", "stack_used": 900}]
    page.route("**/api/panel_tasks", lambda route: route.fulfill(json={"tasks": tasks, "error": None}))
    console("demo", "--local", "--hold")
    expect(page.get_by_role("row", name="IDLE").get_by_role("meter")).to_have_attribute("aria-valuenow", "25")
    expect(page.get_by_role("row", name="CAM")).to_contain_text("▲ 900 / 1000")


def test_a_bench_without_a_layout_gets_plots_and_values(console, page, tmp_path):
    (tmp_path / "bench.toml").write_text('models.tick = { kind = "signal.counter", period = "1ms" }')
    console("run", "bench.toml", "--for", "1s", "--hold")
    expect(page.get_by_role("group", name="tick")).to_contain_text("count0")
    press(page, "Run")
    expect(page.get_by_role("img", name="Plot of tick.count")).to_be_visible()
    expect(page.get_by_role("group", name="tick")).to_contain_text("count1000")


@pytest.mark.parametrize(
    ("line", "refusal"),
    [
        ("plot = []", 'console.plot: unknown key "plot"; the nearest is "plots"'),
        ('plots = [["tick.count", "tick.cuont"]]', "console.plots.0.1: .*nearest is tick.count"),
        ('buttons = [{ label = "A", call = "tick.rest" }]', "buttons.0.call: .*nearest is tick.reset"),
        ('buttons = [{ label = "A", write = "tick.count", value = "x" }]', "buttons.0.value: .* is needed"),
        ('buttons = [{ label = "A" }]', "buttons.0: give `write`"),
        (
            'buttons = [{ label = "A", inject = { inject = "state", target = "tock", state = "reset" } }]',
            "tock",
        ),
        ('pictures = [{ pixels = "tick.count", width = "", height = "" }]', "pixels: tick.count holds"),
    ],
)
def test_a_wrong_layout_is_refused_before_the_run(run_flatsat, tmp_path, line, refusal):
    bench = f'models.tick = {{ kind = "signal.counter", period = "1ms" }}\n[console]\n{line}\n'
    (tmp_path / "bench.toml").write_text(bench)
    outcome = run_flatsat("run", "bench.toml", "--for", "1s", "--console", check=False)
    assert outcome.returncode == 2 and re.search(f"bench.toml:3: .*{refusal}", outcome.stderr), outcome.stderr
    assert not (tmp_path / "runs").exists()


def test_a_stored_state_fits_a_bench_with_another_layout(run_flatsat):
    run_flatsat("demo", "signals", "--local", "--for", "1s", "--store", "half.state")
    changed = ["--set", 'console.plots=["tick.count"]']
    outcome = run_flatsat("demo", "signals", "--local", "--restore", "half.state", *changed)
    assert "tick.count = 50" in outcome.stdout


def test_every_demo_can_be_watched(start, run_flatsat):
    for name in [line.split()[0] for line in run_flatsat("demo", "--list").stdout.splitlines()]:
        # The agent's usual port may be taken.
        settings = ["--set", "networks.lan.forward=[]"] if name == "wdb" else []
        flatsat = start("demo", name, "--console", "--speed", "1", *settings)
        assert flatsat.url
        flatsat.kill()


def test_properties_show_their_verdicts_as_they_fall_and_as_the_summary_has_them(console, page, tmp_path):
    def wish(name, pattern, p):
        return f'[[properties]]\nname = "{name}"\npattern = "{pattern}"\np = "tick.count {p}"\n'

    wishes = [("small", "universality", "< 2"), ("huge", "existence", "> 99"), ("sane", "absence", "< 0")]
    bench = '[bench]\nduration = "1s"\n[models.tick]\nkind = "signal.counter"\nperiod = "100ms"\n'
    (tmp_path / "bench.toml").write_text(bench + "".join(wish(*one) for one in wishes))
    flatsat = console("run", "bench.toml", "--hold", "--out", "out")
    verdicts = page.get_by_role("group", name="Properties").locator("td:nth-child(2)")
    expect(verdicts).to_have_text(["… open"] * 3)
    for _ in range(4):
        with page.expect_response("**/command"):
            press(page, "Step")
    expect(verdicts).to_have_text([re.compile("✕ VIOLATED at .00ms"), "… open", "… open"])
    press(page, "Run")
    expect(verdicts).to_have_text([re.compile("✕ VIOLATED at .00ms"), "✕ VIOLATED at 1s", "✓ holds"])
    press(page, "End")
    page.get_by_role("dialog").get_by_role("button", name="End the run").click()
    assert flatsat.wait() == 1
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert [one["holds"] for one in summary["properties"]] == [False, False, True]
