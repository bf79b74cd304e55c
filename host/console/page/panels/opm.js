// An OPM model's objects, each with its present state marked, and its processes.

import { el, fields, setText } from "../core.js";
import { has, panel, within } from "./parts.js";

const MAX_THINGS = 200;
const spaced = (name) => name.replaceAll("_", " ");
/** A state's label as its routine spells it. */
const spelled = (label) => label.split(/[^\p{Alphabetic}\p{N}]+/u).filter(Boolean).join("_");

function object(model, name, states) {
  const chips = states.map((state) => el("span", { class: "chip" }, spaced(state)));
  const other = el("span", { class: "chip", "aria-current": true, hidden: true });
  const show = (value) => {
    const present = states.indexOf(typeof value === "boolean" ? (value ? "exists" : "absent") : spelled(value));
    chips.forEach((chip, place) => chip.setAttribute("aria-current", place === present));
    other.hidden = present >= 0;
    setText(other, present >= 0 ? "" : value || "absent");
  };
  const path = `${model.name}.${name}`;
  // Being absent is worth a chip only while it is so.
  if (fields.get(path).type === "text") chips.at(-1).classList.add("rare");
  return { paths: [path], show, element: el("tr", {}, el("th", { scope: "row" }, spaced(name)), el("td", {}, el("div", { class: "row" }, chips, other))) };
}

function process(model, name) {
  const count = el("b", { class: "mono" });
  const element = el("span", { class: "chip process" }, spaced(name), count);
  const show = (isActive, fired) => {
    element.setAttribute("aria-current", isActive);
    setText(count, `×${fired}`);
  };
  return { paths: ["active", "fired"].map((field) => `${model.name}.${name}.${field}`), show, element };
}

function opmPanel(model) {
  const [states, names] = [new Map(), []];
  for (const { path } of model.routines) {
    const [first, thing, state] = within(model, path).split(".");
    if (first === "state" && state && has(model, [thing], "text", "bool")) states.set(thing, [...(states.get(thing) ?? []), state]);
    else if (has(model, [`${within(model, path)}.active`], "bool")) names.push(within(model, path));
  }
  const objects = [...states].slice(0, MAX_THINGS).map(([name, all]) => object(model, name, all));
  const processes = names.slice(0, MAX_THINGS).map((name) => process(model, name));
  const things = [...objects, ...processes];
  const more = states.size + names.length - things.length;
  const element = panel(
    "opm",
    model.name,
    el("table", { class: "dense" }, objects.map((thing) => thing.element)),
    el("div", { class: "row" }, processes.map((thing) => thing.element)),
    more > 0 && el("p", { class: "dim" }, `${more} more in the model shop`),
  );
  const update = ({ values }) => things.forEach(({ paths, show }) => show(...paths.map((path) => values[path])));
  return { element, place: "main", paths: things.flatMap(({ paths }) => paths), update, covers: [model] };
}

export default (models) => models.filter((model) => has(model, ["opm.firings"], "int")).map(opmPanel);
