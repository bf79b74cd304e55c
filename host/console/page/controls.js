// The control bar: the run's state and clocks, and the commands that steer it.

import { bench, command, el, formatSpan, formatTime, formatValue, notify, setText, watch } from "./core.js";
import { bindKey, openDialog } from "./keys.js";

const SPEEDS = [0.01, 0.1, 0.5, 1, 2, 10, 100, 1000];
const SPEED_WINDOW_MS = 1000;
const STATES = {
  running: ["▶ RUNNING", "good"],
  held: ["❚❚ HELD", "warn"],
  finished: ["■ AT THE END", "warn"],
  ended: ["■ ENDED", ""],
  lost: ["✕ NO LINK", "bad"],
};

/** Simulated seconds for each second of the wall clock, over about the last second. */
function speedometer() {
  let samples = [];
  return (frame) => {
    if (frame.state !== "running" || frame.time < samples.at(-1)?.time) samples = [];
    const now = performance.now();
    samples.push({ now, time: frame.time });
    while (samples.length > 2 && now - samples[1].now > SPEED_WINDOW_MS) samples.shift();
    const seconds = (now - samples[0].now) / 1000;
    return seconds > 0.25 ? (frame.time - samples[0].time) / seconds : null;
  };
}

/** Asks before acting. */
function ask(title, verb, content, action) {
  const onsubmit = async (event) => {
    event.preventDefault();
    dialog.close();
    await action();
  };
  const cancel = el("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = openDialog(title, el("form", { onsubmit }, content, el("div", { class: "row" }, el("button", { class: "primary" }, verb), cancel)));
}

function stateDialogs() {
  const stored = [];
  const askName = (verb, suggestion, done) => {
    const name = el("input", { value: suggestion, required: true, list: "stored-states", spellcheck: "false" });
    const known = el("datalist", { id: "stored-states" }, stored.map((value) => el("option", { value })));
    ask(`${verb} the bench's state`, verb, el("label", {}, "File in the run's folder ", name, known), async () => {
      const answer = await command({ do: verb.toLowerCase(), name: name.value });
      if (answer) done(name.value, formatTime(answer.time));
    });
    name.select();
  };
  return {
    store: () =>
      askName("Store", `state-${stored.length + 1}`, (name, time) => {
        stored.push(name);
        notify(`Stored ${name} at ${time}`);
      }),
    restore: () => askName("Restore", stored.at(-1) ?? "", (name) => notify(`Restored ${name}`)),
  };
}

function speedSelect() {
  const option = (speed) => el("option", { value: speed }, speed === 1 ? "1× real time" : `${formatValue(speed)}×`);
  const select = el("select", { "aria-label": "Speed", disabled: true }, SPEEDS.map(option), el("option", { value: "max" }, "max"));
  let shown = "max";
  select.addEventListener("change", async () => {
    if (!(await command({ do: "speed", speed: select.value === "max" ? null : Number(select.value) }))) select.value = shown;
  });
  const show = (speed) => {
    const value = String(speed ?? "max");
    if (value === select.dataset.speed) return;
    const options = [...select.options];
    if (!options.some((known) => known.value === value)) options.find((known) => !(Number(known.value) < speed)).before(option(speed));
    select.value = select.dataset.speed = shown = value;
  };
  const shift = (by) => {
    if (select.disabled || !select.options[select.selectedIndex + by]) return;
    select.selectedIndex += by;
    select.dispatchEvent(new Event("change"));
  };
  bindKey("+", "Faster", () => shift(1));
  bindKey("-", "Slower", () => shift(-1));
  return { select, show };
}

export function mountControls(bar) {
  const button = (label, key, description, onclick) => {
    const element = el("button", { onclick, title: `${description} (${key.toUpperCase()})`, disabled: true }, label);
    bindKey(key, description, () => element.click());
    return element;
  };
  const { store, restore } = stateDialogs();
  const end = () => ask("End the run?", "End the run", el("p", {}, "Its files are completed, and it cannot go on."), () => command({ do: "end" }));
  const buttons = {
    run: button("Run", "r", "Run", () => command({ do: "resume" })),
    hold: button("Hold", "h", "Hold", () => command({ do: "hold" })),
    step: button("Step", "s", "Step one instant", () => command({ do: "step" })),
    store: button("Store", "w", "Store the state", store),
    restore: button("Restore", "o", "Restore a state", restore),
    end: button("End", "e", "End the run", end),
  };
  const speed = speedSelect();

  const state = el("span", { id: "state", class: "badge", role: "status" });
  const readouts = el("div", { class: "readouts" });
  const readout = (id, label) => {
    const value = el("span", { id, class: "mono" }, "–");
    readouts.append(el("div", {}, el("small", {}, label), value));
    return value;
  };
  const time = readout("time", "Simulated time");
  const mission = readout("mission-time", "Mission time");
  const achieved = readout("achieved", "Achieved speed");
  const lateness = readout("lateness", "Lateness p50 / p99 / max");
  const progress = el("progress", { "aria-label": "Part of the duration that has run", hidden: true });
  const group = (...children) => el("div", { class: "row" }, children);
  const marks = [
    [bench.replayed, "REPLAY", "The run takes only its log's commands"],
    [bench.debugged, "GDB STEERS", "The run waits for gdb, on the port that the terminal names. Stop, step and continue it there"],
  ].flatMap(([is, text, title]) => (is ? [el("span", { class: "badge", title }, text)] : []));
  document.getElementById("theme").before(...marks);
  bar.append(state, readouts, group(buttons.run, buttons.hold, buttons.step, speed.select), group(buttons.store, buttons.restore, buttons.end), progress);
  bar.hidden = false;

  const showState = (name) => {
    if (state.dataset.state === name) return;
    state.dataset.state = name;
    state.textContent = STATES[name][0];
    state.className = `badge ${STATES[name][1]}`;
    const isOutOfReach = name === "ended" || name === "lost";
    for (const control of [...Object.values(buttons), speed.select]) control.disabled = isOutOfReach;
    buttons.run.disabled ||= name !== "held";
    buttons.step.disabled ||= name === "finished";
    buttons.hold.disabled ||= name !== "running";
    buttons.restore.disabled ||= bench.replayed;
    if (bench.debugged && name !== "finished") {
      for (const control of Object.values(buttons)) control.disabled ||= control !== buttons.end;
    }
  };
  document.addEventListener("link", ({ detail }) => detail === "lost" && showState("lost"));

  const measure = speedometer();
  watch(
    () => [],
    (frame) => {
      showState(frame.state === "ended" && frame.takes_commands ? "finished" : frame.state);
      speed.show(frame.speed);
      setText(time, formatTime(frame.time) + (frame.end ? ` / ${formatTime(frame.end).replace(/\.000$/, "")}` : ""));
      setText(mission, formatTime(frame.time + bench.mission_offset));
      const rate = measure(frame);
      setText(achieved, rate === null ? "–" : `${rate >= 100 ? Math.round(rate) : rate.toPrecision(2)}×`);
      const late = frame.lateness_us;
      setText(lateness, late ? [late.p50, late.p99, late.max].map((us) => formatSpan(us / 1e6)).join(" / ") : "not paced");
      progress.hidden = !frame.end;
      if (frame.end) progress.value = frame.time / frame.end;
    },
  );
}
