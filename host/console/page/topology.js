// The bench as a picture: each bus with its units, and each node with its models.

import { STEPS, bench, command, el, fields, formatSpan, formatValue, setText, watch } from "./core.js";

const MAX_LISTED = 60;
const BUS_COUNTS = ["messages", "errors", "retries", "failures", "overruns"];
const BOARD_COUNTS = ["link.frames", "link.bad_frames", "link.retransmissions"];

/** The parts of the picture that follow the run. */
class Live {
  paths = [];
  updates = [];

  /** Calls `show` with the field's value at each frame, if the bench has that field. */
  field(path, show) {
    if (!fields.has(path)) return;
    this.paths.push(path);
    this.updates.push(({ values }) => path in values && show(values[path]));
  }

  /** A badge that is there only while a boolean field has the value `when`. */
  flag(path, when, tone, text) {
    const badge = el("span", { class: `badge ${tone}`, hidden: true }, text);
    this.field(path, (value) => (badge.hidden = value !== when));
    return badge;
  }

  counts(model, names) {
    const count = (name) => {
      const value = el("b", {}, "–");
      this.field(`${model.name}.${name}`, (now) => setText(value, formatValue(now)));
      return el("span", {}, el("span", { class: "dim" }, `${name.replace("link.", "").replace("_", " ")} `), value);
    };
    return el("div", { class: "counts mono" }, names.filter((name) => fields.has(`${model.name}.${name}`)).map(count));
  }
}

/** What a port makes of its model. A bus port's settings have one key, such as `terminal.1`. */
function role(port) {
  if (port.section !== "buses") return { label: "Station", order: 0 };
  const [[key, spec]] = Object.entries(port.settings);
  if (key.startsWith("terminal")) return { label: `RT ${spec.config.address}`, order: spec.config.address };
  if (key.startsWith("controller")) return { label: "BC", order: -2 };
  if (key.startsWith("board")) return { label: "Board", order: 32, note: spec.real_time ? "real time" : "lock-step" };
  return { label: "Raw port", order: -1 };
}

/** The buses and networks, each with the units on it. */
function media() {
  const byName = new Map(bench.models.map((model) => [model.name, model]));
  const buses = bench.models.filter((model) => fields.has(`${model.name}.a_cut`));
  const found = new Map(buses.map((model) => [model.name, { model, isBus: true, units: [] }]));
  for (const model of bench.models) {
    for (const port of model.ports) {
      const name = port.target ?? (port.section === "buses" ? buses[0]?.name : "network");
      if (!found.has(name)) found.set(name, { model: byName.get(name) ?? { name, fields: [] }, isBus: false, units: [] });
      found.get(name).units.push({ model, ...role(port) });
    }
  }
  return [...found.values()];
}

const realBadge = () => el("span", { class: "badge real" }, "◆ REAL");

function unitCard({ model, label, note }, live) {
  const badges = [
    model.real ? realBadge() : el("span", { class: "badge" }, "simulated"),
    model.node && el("span", { class: "badge remote" }, `remote: ${model.node}`),
    live.flag(`${model.name}.power`, false, "bad", "✕ power off"),
  ];
  const isBoard = model.kind === "board";
  if (isBoard) {
    // An in-process board arms itself, and drives nothing.
    const armed = model.real ? ["real", "⚠ ARMED"] : ["", "loopback outputs on"];
    badges.push(live.flag(`${model.name}.armed`, true, ...armed), live.flag(`${model.name}.armed`, false, "good", "outputs safe"));
  }
  const card = el(
    "div",
    { class: `unit ${model.real ? "real" : ""}`, role: "group", "aria-label": model.name },
    el("div", { class: "name" }, el("b", { title: model.name }, model.name), el("span", { class: "mono" }, label)),
    el("div", { class: "dim" }, [model.kind, note].filter(Boolean).join(", ")),
    el("div", { class: "row" }, badges),
    isBoard && live.counts(model, BOARD_COUNTS),
  );
  return el("div", { class: "tap" }, el("i", { class: "a" }), el("i", { class: "b" }), card);
}

function cutControls(bus, half, wiring, live) {
  const path = `${bus.name}.${half.toLowerCase()}_cut`;
  let isCut = false;
  const button = el("button", { onclick: () => command({ do: "write", path, value: !isCut }) }, `Cut ${half}`);
  live.field(path, (cut) => {
    isCut = cut;
    wiring.classList.toggle(`${half.toLowerCase()}-cut`, cut);
    setText(button, `${cut ? "Mend" : "Cut"} ${half}`);
  });
  return { button, badge: live.flag(path, true, "bad", `✕ ${half} is cut`) };
}

function mediumPanel({ model, isBus, units }, live) {
  const cards = units.sort((a, b) => a.order - b.order).slice(0, MAX_LISTED).map((unit) => unitCard(unit, live));
  const wiring = el("div", { class: `wiring ${isBus ? "dual" : ""}` }, cards);
  const cuts = isBus ? ["A", "B"].map((half) => cutControls(model, half, wiring, live)) : [];
  const head = el(
    "div",
    { class: "row head" },
    el("h2", {}, `${isBus ? "MIL-STD-1553" : "Ethernet"}: ${model.name}`),
    cuts.map((cut) => cut.badge),
    live.counts(model, BUS_COUNTS),
    cuts.map((cut) => cut.button),
  );
  return el("div", { class: "panel" }, head, wiring, more(units.length));
}

function more(count) {
  return count > MAX_LISTED && el("p", { class: "dim" }, `and ${count - MAX_LISTED} more, which the model shop lists`);
}

function nodeLink(name, live) {
  const steps = STEPS.map((step) => el("li", {}, step));
  const latency = el("b", {}, "–");
  live.updates.push(({ nodes }) => {
    const node = nodes.find((node) => node.name === name);
    steps.forEach((item, index) => item.setAttribute("aria-current", STEPS[index] === node?.step));
    setText(latency, node?.latency_us ? formatSpan(node.latency_us / 1e6) : "–");
  });
  const title = "The mean wait for this node's answers, its work included";
  return el(
    "div",
    { class: "row link" },
    el("ol", { "aria-label": "simNetwork step" }, steps),
    el("span", { class: "mono", title }, el("span", { class: "dim" }, "latency "), latency),
  );
}

function nodePanel(name, models, live) {
  const row = (model) => el("tr", {}, el("td", {}, model.name), el("td", { class: "dim" }, model.kind), el("td", {}, model.real && realBadge()));
  return el(
    "div",
    { class: "panel", role: "group", "aria-label": name ? `Node ${name}` : "Server" },
    el("h2", {}, name ? `Node ${name}` : "Server"),
    name ? nodeLink(name, live) : el("div", { class: "row link dim" }, "Holds the clock and the model shop"),
    el("table", { class: "dense" }, models.slice(0, MAX_LISTED).map(row)),
    more(models.length),
  );
}

function mount(section) {
  const live = new Live();
  const arming = bench.armed
    ? [el("span", { class: "badge real" }, "⚠ ARMED"), "Boards on a serial port drive their outputs and their wire."]
    : [el("span", { class: "badge good" }, "Not armed"), "No real output is driven."];
  const nodes = Map.groupBy(bench.models, (model) => model.node ?? "");
  const names = [...new Set(["", ...nodes.keys()])];
  section.append(
    el("div", { class: "row dim" }, arming),
    ...media().map((medium) => mediumPanel(medium, live)),
    el("div", { class: "grid" }, names.map((name) => nodePanel(name, nodes.get(name) ?? [], live))),
  );
  let stop;
  return {
    show: () => (stop = watch(() => live.paths, (frame) => live.updates.forEach((update) => update(frame)))),
    hide: () => stop(),
  };
}

export default { id: "topology", title: "Topology", css: "topology.css", mount };
