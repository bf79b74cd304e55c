// A campaign: its progress, each property's verdicts as they come in, and its failing runs.

import { api, el, formatCount, notify, setText } from "./core.js";
import { chart, narrowing } from "./campaign-charts.js";
import { failingRuns } from "./campaign-runs.js";

const PERIOD_MS = 200;
const TONES = { true: "good", false: "bad", undecided: "warn" };

function badge(node, tone, text) {
  node.className = text ? `badge ${tone}` : "";
  setText(node, text);
}

function requirement(node, required) {
  badge(node, TONES[required?.verdict], required ? `${required.probability} ${required.standing}` : "");
}

function progress(end) {
  const [state, figures, words] = [el("span", { role: "status" }), el("span", { class: "mono" }), el("p")];
  const [bar, remarks] = [el("progress", { "aria-label": "Progress" }), el("p", { class: "campaign-remarks" })];
  const button = el("button", { onclick: end, title: "Ends the process, once the report is written" }, "End");
  button.disabled = true;
  const row = el("div", { class: "row" }, state, bar, figures, button);
  document.addEventListener("link", ({ detail }) => detail === "lost" && button.disabled && badge(state, "warn", "No link"));
  function update(standing) {
    const { runs, wall, seed, folder, parameters: { alpha, beta, delta } } = standing;
    const isOver = standing.state === "over";
    badge(state, isOver ? TONES[standing.verdict] : "", isOver ? standing.headline.replace(".", "") : "Running");
    bar.value = standing.share;
    button.disabled = !isOver;
    setText(figures, `${formatCount(runs)} runs · ${wall.toFixed(1)} s · seed ${seed} · α ${alpha} β ${beta} δ ${delta}`);
    setText(words, standing.conclusion + (isOver ? ` The report is ${folder}/report.html.` : ""));
    setText(remarks, standing.remarks.join("\n"));
  }
  return { element: el("section", { class: "panel campaign-progress" }, row, words, remarks), update };
}

/** Every property in every variant, on one scale. */
function summary({ variants, axis, interval_label }, choose) {
  const scale = el("th", { scope: "col" });
  chart(scale, axis);
  const heads = (...names) => names.map((name) => el("th", { scope: "col" }, name));
  const first = variants.length > 1 ? heads("Variant", "Property") : heads("Property");
  const head = el("tr", {}, ...first, ...heads("Estimate", interval_label), scale, ...heads("Required", "Violated"));
  const table = el("table", { class: "dense", "aria-label": "Properties" }, el("thead", {}, head));
  const groups = variants.map(({ name, overrides, properties }, index) => {
    const button = el("button", { onclick: () => choose(index), title: overrides.join("\n") }, name);
    const runs = el("div", { class: "dim" });
    const rows = properties.map((property) => {
      const [estimate, interval, bar, violated] = [0, 1, 2, 3].map(() => el("td", { class: "mono" }));
      const required = el("span");
      const cells = [el("td", {}, property.name), estimate, interval, bar, el("td", {}, required), violated];
      return { row: el("tr", {}, ...cells), estimate, interval, bar, violated, required };
    });
    if (variants.length > 1) rows[0].row.prepend(el("th", { scope: "rowgroup", rowspan: rows.length }, button, runs));
    table.append(el("tbody", {}, ...rows.map(({ row }) => row)));
    return { button, runs, rows };
  });
  function update({ variants, shown }) {
    groups.forEach(({ button, runs, rows }, index) => {
      const variant = variants[index];
      button.setAttribute("aria-pressed", index === shown);
      setText(runs, `${formatCount(variant.runs)} runs${variant.crashed ? `, ${formatCount(variant.crashed)} crashed` : ""}`);
      rows.forEach((cells, place) => {
        const property = variant.properties[place];
        for (const key of ["estimate", "interval"]) setText(cells[key], property[key]);
        setText(cells.violated, formatCount(property.violated));
        chart(cells.bar, property.bar);
        requirement(cells.required, property.required);
      });
    });
  }
  return { element: el("section", { class: "panel campaign-summary" }, table), update };
}

function card() {
  const [title, required, figures] = [el("h2"), el("span"), el("span", { class: "mono" })];
  const [description, graph, history, notes] = [el("p", { class: "mono dim" }), el("div"), el("div"), el("p")];
  const charts = el("div", { class: "campaign-charts" }, graph, history);
  const element = el("section", { class: "panel campaign-card" }, title, el("div", { class: "row" }, figures, required, description), charts, notes);
  function update(name, property, detail) {
    setText(title, name);
    setText(figures, `${property.estimate} ${property.interval}`);
    setText(description, detail.description);
    setText(notes, [`θ: ${detail.thresholds}.`, ...detail.caveats].join(" "));
    requirement(required, property.required);
    if (graph.markup !== detail.graph) history.replaceChildren(narrowing(detail.narrowing, property.required));
    chart(graph, detail.graph);
  }
  return { element, update };
}

function mount(section) {
  const [graphs, cards] = [el("div", { class: "campaign-cards" }), []];
  const [top, runs] = [progress(() => attempt("end")), failingRuns(attempt)];
  // The list must not turn to the next variant under a hand that is about to open a run.
  for (const event of ["pointerenter", "focusin"]) runs.element.addEventListener(event, () => (chosen ??= shown));
  // The newest request alone is answered, and asks again.
  let [table, chosen, shown, request] = [null, null, null, 0];
  section.append(el("div", { class: "campaign" }, top.element, el("div", { class: "campaign-main" }, graphs), runs.element));

  async function attempt(call, body = {}) {
    const answer = await api(call, body).catch((error) => notify(`Refused: ${call}: ${error.message}`, "bad"));
    poll();
    return answer ?? null;
  }

  function choose(variant) {
    chosen = variant;
    poll();
  }

  function show(standing) {
    if (!table) graphs.before((table = summary(standing, choose)).element);
    shown = standing.shown;
    const { name, properties } = standing.variants[shown];
    while (cards.length > properties.length) cards.pop().element.remove();
    properties.forEach((property, index) => {
      if (!cards[index]) graphs.append((cards[index] = card()).element);
      const label = standing.variants.length > 1 ? `${property.name} (${name})` : property.name;
      cards[index].update(label, property, standing.details[index]);
    });
    for (const part of [top, table, runs]) part.update(standing);
  }

  async function poll() {
    const mine = ++request;
    // The banner tells of a lost link.
    const standing = await api("standing", { variant: chosen }).catch(() => null);
    if (mine !== request) return;
    if (standing?.variants) show(standing);
    setTimeout(() => mine === request && poll(), standing ? PERIOD_MS : 5 * PERIOD_MS);
  }

  return { show: poll, hide: () => request++ };
}

export default { id: "campaign", title: "Campaign", css: "campaign.css", mount };
