// What the overview's panels are made of.

import { api, el, fields } from "../core.js";

export function panel(kind, title, ...children) {
  return el("div", { class: `panel ${kind}`, role: "group", "aria-label": title }, el("h2", {}, title), children);
}

/** Whether the model has each of these fields, with one of the types. */
export function has(model, names, ...types) {
  return names.every((name) => types.includes(fields.get(`${model.name}.${name}`)?.type));
}

/** A path without its model's name. */
export function within(model, path) {
  return path.slice(model.name.length + 1);
}

/** A bar, and a function that sets how full it is, from 0 to 1. */
export function bar(label) {
  const fill = el("i");
  const element = el("div", { class: "bar", role: "meter", "aria-label": label, "aria-valuenow": 0 }, fill);
  const set = (share) => {
    fill.style.width = `${100 * share}%`;
    element.setAttribute("aria-valuenow", Math.floor(100 * share));
  };
  return [element, set];
}

/** A function to call at each frame. It makes the call, one at a time and with `restMs` between them. */
export function poller(call, restMs, body, onAnswer, onRefusal) {
  let due = 0;
  return async () => {
    if (performance.now() < due) return;
    due = Infinity;
    // The banner reports a lost link and the end of the run, and what was last seen stays.
    await api(call, body()).then(onAnswer, (error) => error.status && error.message !== "the run is over" && onRefusal(error.message));
    due = performance.now() + restMs;
  };
}
