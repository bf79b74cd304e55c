// A card of plain values for each model that no other panel shows.

import { el, formatValue, setText } from "../core.js";
import { panel, within } from "./parts.js";

const MAX_CARDS = 12;
const MAX_ROWS = 12;
const isPlain = ({ type }) => ["bool", "int", "float", "text"].includes(type);

function card(model) {
  const plain = model.fields.filter(isPlain);
  const rows = plain.slice(0, MAX_ROWS).map(({ path, unit }) => ({ path, unit, cell: el("dd", {}, "–") }));
  const list = el("dl", { class: "mono" }, rows.map(({ path, cell }) => [el("dt", { class: "dim", title: path }, within(model, path)), cell]));
  const element = panel("values", model.name, list, plain.length > rows.length && el("p", { class: "dim" }, `${plain.length - rows.length} more in the model shop`));
  element.firstChild.append(el("span", {}, model.node ? `${model.kind} at ${model.node}` : model.kind));
  const update = ({ values, forced }) => {
    for (const { path, unit, cell } of rows) setText(cell, `${forced.includes(path) ? "forced: " : ""}${formatValue(values[path])}${unit ? ` ${unit}` : ""}`);
  };
  return { element, place: "cards", paths: rows.map(({ path }) => path), update };
}

export default function values(models) {
  const shown = models.filter((model) => model.fields.some(isPlain));
  const cards = shown.slice(0, MAX_CARDS).map(card);
  const more = el("p", { class: "dim" }, `${shown.length - cards.length} more models in the model shop`);
  return shown.length > cards.length ? [...cards, { element: more, place: "cards" }] : cards;
}
