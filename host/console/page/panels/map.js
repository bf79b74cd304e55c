// A map of the models that have `x` and `y`. A model with `width` and `height` gives its size, and may list `patients`.

import { el, fields, setText, svg } from "../core.js";
import { has, panel } from "./parts.js";

const MAX_AGENTS = 1000;
/** The longer side of the map, in the drawing's units. */
const SIDE = 100;
const SHAPES = ["M-1-1H1V1H-1Z", "M-.4-1.2H.4V-.4H1.2V.4H.4V1.2H-.4V.4H-1.2V-.4H-.4Z", "M0-1.2L1.2 0L0 1.2L-1.2 0Z", "M0-1.1L1.1 .9H-1.1Z", "M0 1.1L1.1-.9H-1.1Z", "M-1.2-.6H1.2V.6H-1.2Z"];
/** A patient's word has x in bits 0 to 5, y in 6 to 11, and the stage in 12 to 14. */
const STAGES = ["waiting", "waiting", "aided", "aided", "rescued", "rescued", "rescued", "treated"];

const marker = (series) => svg("path", { d: SHAPES[series % SHAPES.length], class: `series-${series % SHAPES.length}` });
const dot = (x, y, radius) => `M${x - radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;

function key(shape, label) {
  const count = el("b", { class: "mono" });
  return { element: el("span", {}, svg("svg", { viewBox: "-1.4 -1.4 2.8 2.8" }, shape), label, count), count };
}

export default function map(models) {
  const agents = models.filter((model) => has(model, ["x", "y"], "int", "float")).slice(0, MAX_AGENTS);
  if (!agents.length) return [];
  const ground = models.find((model) => !agents.includes(model) && has(model, ["width", "height"], "int", "float"));
  const crowd = ground && has(ground, ["patients"], "words") ? `${ground.name}.patients` : null;

  const kinds = [...new Set(agents.map(({ kind }) => kind))];
  const kindKeys = kinds.map((kind, series) => key(marker(series), kind.split(".").at(-1)));
  const stages = (crowd ? [...new Set(STAGES)] : []).map((name) => ({ name, layer: svg("path", { class: name }), ...key(svg("path", { class: name, d: dot(0, 0, 0.7) }), name) }));
  const pins = agents.map(({ name, kind }) => svg("g", { class: "agent", "data-model": name }, svg("title", {}), marker(kinds.indexOf(kind))));
  const lines = svg("path", { class: "lines" });
  const drawing = svg("svg", { role: "img", "aria-label": "Map", class: "ground" }, lines, ...stages.map(({ layer }) => layer), ...pins);
  const extent = el("span", { class: "dim mono" });
  // Without a ground, the map grows to hold every place that it has seen.
  const seen = { x: [Infinity, -Infinity], y: [Infinity, -Infinity] };

  const update = ({ values }) => {
    const places = agents.map(({ name }) => {
      const [x, y] = [Number(values[`${name}.x`]), Number(values[`${name}.y`])];
      return values[`${name}.present`] !== false && Number.isFinite(x + y) ? { x, y, state: values[`${name}.state`] } : null;
    });
    for (const axis of ["x", "y"]) {
      const all = [...places.filter(Boolean).map((place) => place[axis]), ...(ground ? [0, values[`${ground.name}.${axis === "x" ? "width" : "height"}`] - 1] : [])];
      seen[axis] = [Math.min(seen[axis][0], ...all), Math.max(seen[axis][1], ...all)];
    }
    const [spanX, spanY] = [seen.x, seen.y].map(([low, high]) => high - low);
    if (!Number.isFinite(spanX + spanY)) return;
    const scale = SIDE / (Math.max(spanX, spanY) || 1);
    const at = (x, y) => [(x - seen.x[0]) * scale, (y - seen.y[0]) * scale];
    const [right, bottom] = [spanX * scale, spanY * scale];
    drawing.setAttribute("viewBox", `-3 -3 ${right + 6} ${bottom + 6}`);
    const fifths = [0, 1, 2, 3, 4, 5].map((part) => `M${(right * part) / 5} 0V${bottom}M0 ${(bottom * part) / 5}H${right}`);
    lines.setAttribute("d", fifths.join(""));
    setText(extent, ["x", "y"].map((axis) => `${axis} ${seen[axis].map((end) => Number(end.toPrecision(4))).join(" to ")}`).join(", "));

    places.forEach((place, number) => {
      pins[number].style.display = place ? "" : "none";
      if (!place) return;
      pins[number].style.transform = `translate(${at(place.x, place.y).join("px,")}px) scale(1.5)`;
      setText(pins[number].firstChild, `${agents[number].name} at ${place.x}, ${place.y}${place.state ? `: ${place.state}` : ""}`);
    });
    kinds.forEach((kind, series) => setText(kindKeys[series].count, String(agents.filter((agent, number) => agent.kind === kind && places[number]).length)));
    for (const { name, layer, count } of stages) {
      const words = values[crowd].filter((word) => STAGES[(word >> 12) & 7] === name);
      layer.setAttribute("d", [...new Set(words.map((word) => word & 0xfff))].map((tile) => dot(...at(tile & 63, tile >> 6), 0.7)).join(""));
      setText(count, String(words.length));
    }
  };

  const paths = [...agents.flatMap(({ name }) => ["x", "y", "present", "state"].map((field) => `${name}.${field}`)), `${ground?.name}.width`, `${ground?.name}.height`, crowd];
  const element = panel("map", "Map", drawing, el("div", { class: "legend" }, [...kindKeys, ...stages].map((key) => key.element), extent));
  return [{ element, place: "stage", paths: paths.filter((path) => fields.has(path)), update, covers: agents }];
}
