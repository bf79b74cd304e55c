// The panel that injects a stimulus, written in TOML from a template.

import { bench, command, el, fields, formatTime, formatValue } from "./core.js";

const quote = JSON.stringify;
const isNumber = (field) => field.type === "int" || field.type === "float";

/** Each template's lines, aimed at the selected item where that suits, and otherwise at one that does. */
function templates(item) {
  const models = [item?.model, ...bench.models].filter(Boolean);
  const number = [fields.get(item?.path), ...(item?.model.fields ?? []), ...fields.values()].find((field) => field && isNumber(field));
  const field = `field = ${quote(number?.path ?? "MODEL.FIELD")}`;
  const target = `target = ${quote(models[0]?.name ?? "MODEL")}`;
  const stateOf = (model) =>
    fields.has(`${model.name}.power`) ? "off" : model.routines.find(({ path }) => path.includes(".state."))?.path.split(".state.")[1];
  const stateful = models.find(stateOf);
  const bus = `bus = ${quote(models.find((model) => fields.has(`${model.name}.a_cut`))?.name ?? "BUS")}`;
  const [value, message, lasts] = ['inject = "value"', 'inject = "message"', 'lasts = "1s"'];
  return {
    "Value: stuck": [value, field, "value = 0", "force = true", lasts],
    "Value: random offset": [value, field, "offset = { normal = [0, 1] }", 'every = "100ms"', "times = 10"],
    "Value: scaled": [value, field, "factor = 2", lasts],
    "Value: flipped bit": [value, field, "flip_bit = { uniform = [0, 15] }"],
    "Value: on a condition": [value, field, "value = 0", `when = ${quote(`${number?.path ?? "MODEL.FIELD"} > 100`)}`, "times = 1"],
    "Messages: lost or late": [message, 'from = "*"', 'to = "*"', "loss = 0.3", 'delay = "5ms"', lasts],
    "1553: parity error": [message, bus, 'fault = { kind = "parity", word = 0, times = 1 }'],
    "1553: no response": [message, bus, 'fault = { kind = "no_response", channel = "A" }', lasts],
    "State": ['inject = "state"', `target = ${quote(stateful?.name ?? "MODEL")}`, `state = ${quote(stateful ? stateOf(stateful) : "STATE")}`, lasts],
    "Entity: remove": ['inject = "entity"', target, 'action = "remove"', lasts],
    "Entity: add": ['inject = "entity"', target, 'action = "add"'],
    "Tile": ['inject = "tile"', target, "region = { x = [0, 10], y = [0, 10] }", 'field = "delay"', "factor = 3"],
  };
}

/** `aim(item)` points the template at an item of the tree, unless the user has edited the text. */
export function injectPanel() {
  let item = null;
  let filled = "";
  const text = el("textarea", { class: "mono", rows: 6, spellcheck: "false", "aria-label": "Stimulus" });
  const fill = () => (text.value = filled = templates(item)[choice.value].join("\n"));
  const choice = el("select", { "aria-label": "Template", onchange: fill }, Object.keys(templates(null)).map((name) => el("option", {}, name)));
  const outcome = el("output", { class: "dim" });
  const inject = async () => {
    outcome.value = "";
    const answer = await command({ do: "inject", text: text.value });
    if (answer) outcome.value = `Injected ${formatValue(answer.reply)} at ${formatTime(answer.time)}`;
  };
  text.addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && inject());
  const button = el("button", { onclick: inject, title: "Times count from now (Ctrl+Enter)" }, "Inject");
  fill();
  return {
    element: el("div", { class: "panel inject" }, el("h2", {}, "Stimulus"), text, el("div", { class: "row" }, choice, button, outcome)),
    aim(selected) {
      item = selected;
      if (text.value === filled) fill();
    },
  };
}
