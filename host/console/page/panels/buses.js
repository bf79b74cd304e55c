// Each 1553 bus: whether its halves are whole, and its counters.

import { el, formatCount, setText } from "../core.js";
import { has, panel } from "./parts.js";

const COUNTERS = { messages: "Messages", errors: "Errors", retries: "Retries", switch_overs: "Switch-overs", failures: "Failures" };

function bus(model) {
  const tile = (name, label, show) => {
    const figure = el("b", { class: "mono" }, "–");
    return { path: `${model.name}.${name}`, element: el("div", {}, el("small", {}, label), figure), figure, show };
  };
  const half = (isCut) => (isCut ? ["✕ cut", "bad"] : ["✓ whole", "good"]);
  const counter = (name) => (count) => [formatCount(count), count > 0 && ["errors", "failures"].includes(name) ? "warn" : ""];
  const tiles = [tile("a_cut", "Bus A", half), tile("b_cut", "Bus B", half), ...Object.entries(COUNTERS).map(([name, label]) => tile(name, label, counter(name)))];
  const update = ({ values }) => {
    for (const { path, figure, show } of tiles) {
      const [text, tone] = show(values[path]);
      setText(figure, tone === "warn" ? `▲ ${text}` : text);
      figure.className = `mono ${tone}`;
    }
  };
  const element = panel("bus wide", model.name, el("div", { class: "tiles" }, tiles.map((tile) => tile.element)));
  return { element, place: "main", paths: tiles.map(({ path }) => path), update, covers: [model] };
}

export default (models) => models.filter((model) => has(model, ["a_cut", "b_cut"], "bool") && has(model, Object.keys(COUNTERS), "int")).map(bus);
