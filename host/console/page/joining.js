// Shown while a run waits for its nodes. The page loads again when the run begins.

import { STEPS, api, bench, el } from "./core.js";

const POLL_MS = 250;

function row({ name, step, models }) {
  const number = STEPS.indexOf(step) + 1;
  const badge = el("span", { class: `badge ${number ? "good" : "warn"}` }, number ? `${number}/4 ${step}` : "not joined");
  return el("tr", {}, el("td", { class: "mono" }, name), el("td", {}, badge), el("td", { class: "dim" }, models.join(", ")));
}

export default {
  id: "joining",
  title: "Nodes",
  mount(section) {
    const rows = el("tbody", {}, bench.nodes.map(row));
    const head = el("thead", {}, el("tr", {}, ["Node", "simNetwork step", "Models"].map((name) => el("th", {}, name))));
    const hint = el("p", { class: "dim" }, "The run begins when every node has joined. The terminal gives the command for each.");
    section.append(el("div", { class: "panel" }, el("h2", {}, "Waiting for nodes"), hint, el("table", { class: "dense" }, head, rows)));
    let [timer, shown] = [null, ""];
    const refresh = async () => {
      // A lost link is the banner's to report.
      const { nodes } = await api("hello").catch(() => ({}));
      if (!nodes || JSON.stringify(nodes) === shown) return;
      shown = JSON.stringify(nodes);
      rows.replaceChildren(...nodes.map(row));
    };
    return { show: () => (timer = setInterval(refresh, POLL_MS)), hide: () => clearInterval(timer) };
  },
};
