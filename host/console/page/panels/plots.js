// The bench file's plots. If it has none, the first few quantities that are seen to change are plotted.

import { bench, el } from "../core.js";
import { plot } from "../plot.js";

const MAX_CANDIDATES = 200;
const MAX_CHOSEN = 4;
const MAX_TOGETHER = 3;

function chart(paths) {
  const element = el("div", { class: "panel chart" });
  plot(element, paths);
  return element;
}

/** Fields with a unit come first, those of one model and unit together; then floats, then integers. */
function candidates(models) {
  const groups = new Map();
  for (const model of models) {
    for (const field of model.fields.filter(({ type }) => type === "float" || type === "int")) {
      const key = field.unit ? `${model.name} ${field.unit}` : field.path;
      if (!groups.has(key)) groups.set(key, { rank: field.unit ? 0 : field.type === "float" ? 1 : 2, paths: [] });
      groups.get(key).paths.push(field.path);
    }
  }
  const best = [...groups.values()].sort((one, other) => one.rank - other.rank).slice(0, MAX_CANDIDATES);
  return best.map(({ paths }) => paths.slice(0, MAX_TOGETHER));
}

function changing(models) {
  const waiting = new Set(candidates(models));
  const element = el("div", { class: "charts" });
  let first;
  const update = ({ values }) => {
    first ??= values;
    for (const paths of waiting) {
      if (element.children.length === MAX_CHOSEN) return;
      if (paths.some((path) => values[path] !== first[path]) && waiting.delete(paths)) element.append(chart(paths));
    }
  };
  return { element, place: "main", paths: [...waiting].flat(), update };
}

export default (models) => (bench.layout.plots?.length ? bench.layout.plots.map((paths) => ({ element: chart(paths), place: "main" })) : [changing(models)]);
