// The overview: the bench file's buttons and plots, and a panel for each thing that the models' fields suggest.

import { bench, el, watch } from "./core.js";
import buses from "./panels/buses.js";
import buttons from "./panels/buttons.js";
import map from "./panels/map.js";
import opm from "./panels/opm.js";
import pictures from "./panels/pictures.js";
import plots from "./panels/plots.js";
import properties from "./panels/properties.js";
import tasks from "./panels/tasks.js";
import values from "./panels/values.js";

// Each takes the models that no earlier one has covered, and gives panels:
// {element, place: "top" | "stage" | "main" | "cards", paths?, update?(frame), covers?: [models]}.
const MAKERS = [buttons, pictures, map, properties, buses, tasks, opm, plots, values];

function mount(section) {
  const places = Object.fromEntries(["top", "stage", "main", "cards"].map((name) => [name, el("div", { class: name })]));
  section.append(places.top, el("div", { class: "columns" }, places.stage, el("div", { class: "rest" }, places.main, places.cards)));

  const panels = [];
  for (const make of MAKERS) {
    const covered = new Set(panels.flatMap((panel) => panel.covers ?? []));
    panels.push(...make(bench.models.filter((model) => !covered.has(model))));
  }
  for (const { element, place } of panels) places[place].append(element);

  const paths = panels.flatMap((panel) => panel.paths ?? []);
  const update = (frame) => {
    // The first frame after a change of view may have been asked for before it.
    for (const panel of panels) if ((panel.paths ?? []).every((path) => path in frame.values)) panel.update?.(frame);
  };
  let stop;
  return { show: () => (stop = watch(() => paths, update)), hide: () => stop() };
}

export default { id: "overview", title: "Overview", css: "overview.css", mount };
