// The model shop: find a field or routine, and read, write, force, call or plot it.

import { command, el, formatTime, formatValue, notify, setText, watch } from "./core.js";
import { injectPanel } from "./inject.js";
import { bindKey } from "./keys.js";
import { plot } from "./plot.js";
import { Tree } from "./tree.js";
import { HINTS, editValue, parseValue, showValue } from "./values.js";

const MAX_PLOTS = 40;
/** A value longer than this, such as a picture, is read once a second and not copied to the editor. */
const LONG = 4096;
const LONG_PERIOD_MS = 1000;

const canPlot = (item) => item?.is === "field" && ["int", "float", "bool"].includes(item.type);

/** A box for a value of the item's type, and a function that sends it with a command. */
function editor(item, label) {
  const input =
    item.type === "bool"
      ? el("select", { "aria-label": label }, el("option", {}, "true"), el("option", {}, "false"))
      : el("input", { class: "mono", "aria-label": label, placeholder: HINTS[item.type], spellcheck: "false", hidden: item.type === "nothing" });
  const outcome = el("output", { class: "dim" });
  const send = async (verb, describe) => {
    outcome.value = "";
    let value;
    try {
      if (verb !== "release") value = parseValue(item.type, input.value);
    } catch (error) {
      return notify(`Not sent: ${error.message}`, "bad");
    }
    const answer = await command({ do: verb, path: item.path, value });
    if (answer) outcome.value = `${describe(answer)} at ${formatTime(answer.time)}`;
  };
  return { input, outcome, send };
}

function form(onsubmit, ...children) {
  return el("form", { class: "row", onsubmit: (event) => (event.preventDefault(), onsubmit()) }, children);
}

function fieldDetail(item, addPlot) {
  const { input, outcome, send } = editor(item, "New value");
  const value = el("span", { id: "shop-value" }, "–");
  const badge = el("span", { class: "badge warn", hidden: true }, "forced");
  const button = (label, onclick) => el("button", { type: "button", onclick }, label);
  const write = el("button", { class: "primary" }, "Write");
  const release = button("Release", () => send("release", () => "Released"));
  const force = button("Force", () => send("force", () => "Forced"));
  let isFilled = false;
  input.addEventListener("input", () => (isFilled = true));
  const update = ({ values, forced }) => {
    // A forced field would discard the write.
    write.disabled = forced.includes(item.path);
    badge.hidden = release.disabled = !write.disabled;
    const now = values[item.path];
    if (now === undefined) return;
    setText(value, showValue(item.type, now));
    if (isFilled || now.length > LONG) return;
    isFilled = true;
    input.value = editValue(item.type, now);
    if (input === document.activeElement) input.select?.();
  };
  const content = [
    el("div", { class: "reading mono" }, value, " ", el("span", { class: "dim" }, item.unit), " ", badge),
    form(() => send("write", () => "Written"), input, write, force, release, canPlot(item) && button("Plot", () => addPlot(item))),
    outcome,
  ];
  return { content, update };
}

function routineDetail(item) {
  const { input, outcome, send } = editor(item, "Argument");
  const describe = ({ reply }) => (reply === null || reply === undefined ? "Called" : `Replied ${formatValue(reply)}`);
  return { content: [form(() => send("call", describe), input, el("button", { class: "primary" }, "Call")), outcome] };
}

function modelDetail({ model }) {
  const facts = [`${model.fields.length} fields`, `${model.routines.length} routines`, `on ${model.node ?? "the server"}`, model.real && "real hardware"];
  return { content: [el("p", { class: "dim" }, facts.filter(Boolean).join(" · "))] };
}

function plotBoard() {
  const element = el("div", { class: "grid plots" });
  const plotted = new Set();
  const add = ({ path }) => {
    if (plotted.has(path)) return;
    if (plotted.size === MAX_PLOTS) return notify(`At most ${MAX_PLOTS} plots can be open. Close one first.`, "bad");
    plotted.add(path);
    const panel = el("div", { class: "panel" });
    const chart = plot(panel, [path]);
    const onclick = () => {
      plotted.delete(path);
      chart.remove();
      panel.remove();
    };
    panel.append(el("button", { class: "quiet", "aria-label": `Close the plot of ${path}`, onclick }, "×"));
    element.append(panel);
  };
  return { element, add };
}

function mount(section) {
  const plots = plotBoard();
  const stimulus = injectPanel();
  const hint = el("p", { class: "dim" }, "Choose a field or a routine. ", el("kbd", {}, "/"), " searches, ", el("kbd", {}, "P"), " plots.");
  const panel = el("div", { class: "panel detail" }, el("h2", {}, "Selection"), hint);
  let detail = null;
  const select = (item) => {
    detail = { field: fieldDetail, routine: routineDetail, model: modelDetail }[item.is](item, plots.add);
    panel.replaceChildren(el("h2", {}, el("b", { class: "mono" }, item.path), ` ${item.type === "nothing" ? "" : item.type}`), ...detail.content);
    stimulus.aim(item);
  };
  const edit = () => {
    const control = panel.querySelector("form > :not([hidden])");
    control.focus();
    control.select?.();
  };
  const tree = new Tree(select, edit);

  const count = el("span", { class: "dim" });
  const find = () => setText(count, `${tree.search(search.value)} found`);
  const onkeydown = (event) => ["Enter", "ArrowDown"].includes(event.key) && (event.preventDefault(), tree.enter());
  const search = el("input", { type: "search", placeholder: "Search paths, kinds and units", "aria-label": "Search the models", oninput: find, onkeydown });
  section.append(
    el("div", { class: "panel shelf" }, el("div", { class: "row" }, search, count), tree.element),
    el("div", { class: "desk" }, el("div", { class: "tools" }, panel, stimulus.element), plots.element),
  );
  find();
  bindKey("/", "Model shop: search", () => section.hidden || (search.focus(), search.select()));
  bindKey("p", "Model shop: plot the chosen field", () => !section.hidden && canPlot(tree.selected) && plots.add(tree.selected));

  const resting = new Set();
  const paths = () => [...tree.visiblePaths(), tree.selected?.path].filter((path) => !resting.has(path));
  const update = (frame) => {
    tree.update(frame);
    detail?.update?.(frame);
    for (const path of paths().filter((path) => frame.values[path]?.length > LONG)) {
      resting.add(path);
      setTimeout(() => resting.delete(path), LONG_PERIOD_MS);
    }
  };
  let stop;
  return { show: () => (stop = watch(paths, update)), hide: () => stop() };
}

export default { id: "shop", title: "Model shop", css: "shop.css", mount };
