// A message in words: its cells in the table, and the detail pane.

import { el, formatCount, formatValue } from "./core.js";

export const COLUMNS = ["Time (s)", "Ch", "Bus", "Format", "RT", "T/R", "SA", "Count", "Status", "Result", "Data"];
const ROLES = { C: "command", S: "status", D: "data" };
const SIGNALS_IN_A_ROW = 8;

export const isGap = (row) => "skipped" in row;

export function gapText({ skipped, skipped_errors, unwatched, restored }) {
  const lost = `${formatCount(skipped)} messages not shown, ${formatCount(skipped_errors)} of them faulty`;
  return [skipped && lost, unwatched && "not watched: messages and errors here are unknown", restored && "a stored state was restored"].filter(Boolean).join("; ");
}

/** The recorder's summary flag says nothing beside another. */
function errorText(errors) {
  const names = errors.split(" ").filter((name) => name !== "message");
  return names.join(", ").replaceAll("_", " ") || "message error";
}

function result(row) {
  const retry = row.retry && `↻ retry on ${row.bus}`;
  return [row.is_trigger && "▶ trigger", retry, row.errors && `✕ ${errorText(row.errors)}`, ...(row.flags ?? [])].filter(Boolean).join("  ");
}

const modeName = (row) => row.mode?.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase();
const reading = ({ value, rounds, unit }) => `${rounds ? formatValue(Number(value)) : value}${unit ? ` ${unit}` : ""}`;
const pair = (source, own) => (source === null ? String(own ?? "") : `${source}→${own}`);

export function cells(row) {
  const signals = row.signals.slice(0, SIGNALS_IN_A_ROW).map((it) => `${it.beyond_limits ? "▲ " : ""}${it.name} ${reading(it)}`);
  return [
    row.time_s.toFixed(7),
    String(row.channel),
    row.bus,
    row.format,
    pair(row.source_terminal, row.terminal),
    row.direction,
    pair(row.source_subaddress, row.subaddress),
    row.mode_code === null ? String(row.word_count ?? "") : `M${row.mode_code}`,
    [row.status, row.receiver_status].filter(Boolean).join(" ") || "–",
    result(row),
    signals.join(" · ") || [modeName(row), row.data].filter(Boolean).join("  "),
  ];
}

function table(headings, rows) {
  const line = (tag, texts) => el("tr", {}, texts.map((text) => el(tag, {}, String(text))));
  return el("table", { class: "dense mono" }, headings && line("th", headings), rows.map((texts) => line("td", texts)));
}

export function showDetail(pane, row) {
  if (!row || isGap(row)) {
    const text = row ? gapText(row) : "Choose a message, by a click or the arrow keys, to see its words.";
    return pane.replaceChildren(el("h2", {}, "Message"), el("div", { class: "dim" }, text));
  }
  const facts = Object.entries({
    Date: row.date,
    Result: result(row) || "no error",
    Retry: row.retry && `of the faulty message before, on the ${row.retry} bus`,
    Mode: modeName(row),
    Response: [row.gap1_us, row.gap2_us].filter(Boolean).map((gap) => `${gap} µs`).join(", "),
  });
  let dataWords = 0;
  const words = row.words.split(" ").filter(Boolean).map((hex, index) => {
    const [role, number] = [ROLES[row.roles[index]], parseInt(hex, 16)];
    const bits = number.toString(2).padStart(16, "0").replace(/.{4}(?=.)/g, "$& ");
    return [role === "data" ? `data ${++dataWords}` : role, hex, bits, number];
  });
  const signals = row.signals.map((it) => [it.name, reading(it) + (it.beyond_limits ? " ▲ beyond limits" : "")]);
  pane.replaceChildren(
    el("h2", {}, `${row.format} at ${row.time_s.toFixed(7)} s, channel ${row.channel}, bus ${row.bus}`),
    table(null, facts.filter(([, text]) => text)),
    signals.length ? table(["Signal", "Value"], signals) : "",
    table(["Word", "Hex", "Bits", "Decimal"], words),
  );
}
