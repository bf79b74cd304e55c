// The failing runs of one variant, and the consoles that are open on any of them.

import { api, el, formatCount, setText } from "./core.js";

const keyOf = ({ variant, run, property }) => `${variant}/${run}/${property}`;
const seconds = (time) => `${time.toFixed(6)}\u00a0s`;

/** `attempt(call, body)` shows a refusal, and resolves to the answer or null. */
export function failingRuns(attempt) {
  const rows = new Map();
  const [body, note, opened] = [el("tbody"), el("p", { class: "dim" }), el("ul", { class: "campaign-open" })];
  const head = el("tr", {}, ...["Run", "Seed", "Property", "At", ""].map((name) => el("th", { scope: "col" }, name)));
  const table = el("table", { class: "dense", "aria-label": "Failing runs" }, el("thead", {}, head), body);
  const title = el("h2", {}, "Failing runs");
  const filter = el("select", { "aria-label": "Property", onchange: () => rows.forEach(sift) });
  const sift = ({ row, property }) => (row.hidden = filter.value !== "" && filter.value !== String(property));
  const element = el("section", { class: "panel campaign-runs" }, el("header", { class: "row" }, title, filter), opened, note, el("div", {}, table));
  let [shown, openKeys, isLocating] = [null, "", false];

  async function open(place) {
    const answer = await attempt("open", place);
    if (answer) window.open(answer.url, "_blank", "noopener");
  }

  function add({ place, seed, crash, command }, name) {
    const time = el("td", { class: "mono" });
    const button = command ? el("button", { title: command, onclick: () => open(place) }, "Open") : "";
    const what = crash === null ? el("td", {}, name) : el("td", {}, el("span", { class: "badge bad" }, "crashed"), ` ${crash}`);
    const cells = [place.run, seed].map((number) => el("td", { class: "mono" }, String(number)));
    const entry = { row: el("tr", {}, ...cells, what, time, el("td", {}, button)), time, property: place.property };
    sift(entry);
    body.append(entry.row);
    rows.set(keyOf(place), entry);
    return entry;
  }

  // The campaign keeps no times, so each run is repeated for its own. The answers come with the next standing.
  async function locate(failing) {
    isLocating = true;
    try {
      for (const { place } of failing) if (place.variant === shown) await api("locate", place);
    } catch {
      // The row says why, or the banner does.
    }
    isLocating = false;
  }

  function showOpen({ open, variants }) {
    const keys = open.map(({ url }) => url).join();
    if (keys === openKeys) return;
    openKeys = keys;
    const item = ({ place, url }) => {
      const { name, properties } = variants[place.variant];
      const words = [`Run ${place.run}`, properties[place.property]?.name, variants.length > 1 && name];
      const link = el("a", { href: url, target: "_blank", rel: "noopener" }, words.filter(Boolean).join(" · "));
      return el("li", {}, link, el("button", { onclick: () => attempt("close", place) }, "Close"));
    };
    opened.replaceChildren(...open.map(item));
  }

  function update(standing) {
    const { failing, unrepeatable, variants } = standing;
    const variant = variants[standing.shown];
    if (shown !== standing.shown) {
      shown = standing.shown;
      rows.clear();
      body.replaceChildren();
      const options = variant.properties.map(({ name }, value) => el("option", { value }, name));
      filter.replaceChildren(el("option", { value: "" }, "All"), ...options, el("option", { value: "null" }, "Crashes"));
      title.textContent = variants.length > 1 ? `Failing runs of ${variant.name}` : "Failing runs";
    }
    for (const run of failing) {
      const { time } = rows.get(keyOf(run.place)) ?? add(run, variant.properties[run.place.property]?.name);
      const unknown = run.located || run.crash !== null || unrepeatable ? "–" : "…";
      const text = run.trouble ?? (run.time === null ? unknown : seconds(run.time));
      setText(time, text);
    }
    const all = variant.properties.reduce((sum, { violated }) => sum + violated, variant.crashed);
    const count = all > failing.length ? `${failing.length} of ${formatCount(all)} failures: the earliest of each property.` : "";
    setText(note, all ? `${count} ${unrepeatable ?? "Open repeats a run, held at its start."}` : "No run has failed.");
    table.hidden = all === 0;
    showOpen(standing);
    if (!isLocating && !unrepeatable) locate(failing.filter((run) => !run.located && run.crash === null));
  }

  return { element, update };
}
