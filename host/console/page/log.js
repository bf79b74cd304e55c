// The pane under every view of a run: the log, with the guests' UART lines.

import { bench, el, formatTime, setText, watch } from "./core.js";
import { bindKey } from "./keys.js";

const MAX_KEPT = 5000;
const MAX_SHOWN = 300;

const isError = (line) => line.level === "error";
const isProblem = (line) => isError(line) || line.level.startsWith("warn");
// A UART is known by its interrupt. Its lines come from its model, and begin with its name.
const uarts = new Set(bench.models.flatMap(({ routines }) => routines.map(({ path }) => path.match(/^(.+)\.rx_written$/)?.[1])));
const isUart = ({ source, text }) => text.includes(": ") && uarts.has(`${source}.${text.split(": ")[0]}`);
const KINDS = { "All lines": () => true, UART: isUart, "Warnings and errors": isProblem };

function row(line) {
  const tone = isError(line) ? "bad" : isProblem(line) ? "warn" : "";
  return el(
    "div",
    { class: `line ${tone}` },
    el("span", { class: "dim" }, formatTime(line.time)),
    el("span", {}, { bad: "✕ ", warn: "▲ " }[tone], line.level.replace("information", "info")),
    el("span", { class: "dim", title: line.source }, line.source),
    el("span", {}, line.text),
  );
}

export function mountLog(pane) {
  let kept = [];
  let problems = 0;
  const lines = el("div", { class: "lines mono", role: "log", "aria-live": "off", tabindex: 0 });
  const filter = el("input", { type: "search", placeholder: "Filter", "aria-label": "Filter the log", oninput: redraw });
  const kind = el("select", { "aria-label": "Kind of lines", onchange: redraw }, Object.keys(KINDS).map((name) => el("option", {}, name)));
  const count = el("span", { class: "dim" }, "no lines yet");
  const alarm = el("span", { class: "badge warn", hidden: true });
  const newest = el("button", { hidden: true, onclick: redraw }, "Newer lines ↓");
  const fold = el("button", { class: "quiet fold", "aria-expanded": true, title: "Show or hide the log (L)", onclick: toggle }, "Log and UART");
  pane.append(el("div", { class: "row" }, fold, kind, filter, count, alarm, newest), lines);
  pane.hidden = false;
  bindKey("l", "Show or hide the log", toggle);

  function toggle() {
    lines.hidden = !lines.hidden;
    fold.setAttribute("aria-expanded", !lines.hidden);
    redraw();
  }

  function append(more) {
    const needle = filter.value.toLowerCase();
    const fits = (line) => KINDS[kind.value](line) && `${line.level} ${line.source} ${line.text}`.toLowerCase().includes(needle);
    lines.append(...more.filter(fits).slice(-MAX_SHOWN).map(row));
    for (let extra = lines.childElementCount - MAX_SHOWN; extra > 0; extra--) lines.firstChild.remove();
    lines.scrollTop = lines.scrollHeight;
  }

  function redraw() {
    newest.hidden = true;
    lines.replaceChildren();
    append(kept);
  }

  const atBottom = () => lines.scrollHeight - lines.scrollTop - lines.clientHeight < 8;
  lines.addEventListener("scroll", () => !newest.hidden && atBottom() && redraw());

  watch(
    () => [],
    ({ log }) => {
      if (!log.length) return;
      pane.classList.remove("silent");
      kept = kept.concat(log).slice(-MAX_KEPT);
      problems += log.filter(isProblem).length;
      alarm.hidden = !problems;
      setText(alarm, `${problems} ${problems === 1 ? "warning or error" : "warnings or errors"}`);
      setText(count, `${kept.length === MAX_KEPT ? "last " : ""}${kept.length} ${kept.length === 1 ? "line" : "lines"}`);
      if (lines.hidden) return;
      // Lines stay still for someone who has scrolled back to read them.
      if (newest.hidden && atBottom()) append(log);
      else newest.hidden = false;
    },
  );
}
