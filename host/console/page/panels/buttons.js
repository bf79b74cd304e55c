// The bench file's buttons. One that writes a field shows as pressed while the field has its value.

import { bench, command, el, formatValue, notify } from "../core.js";

export default function buttons() {
  const groups = new Map();
  const writers = [];
  for (const { label, group, command: body } of bench.layout.buttons ?? []) {
    const onclick = async () => {
      const answer = await command(body);
      if (answer && body.do !== "write") notify(`${label}: ${formatValue(answer.reply ?? "done")}`);
    };
    const button = el("button", { onclick, title: body.text ?? `${body.do} ${body.path} ${formatValue(body.value ?? "")}` }, label);
    if (!groups.has(group)) groups.set(group, el("div", { class: "row" }, group && el("h2", {}, group)));
    groups.get(group).append(button);
    if (body.do === "write") writers.push({ button, path: body.path, value: JSON.stringify(body.value) });
  }
  if (!groups.size) return [];
  const update = ({ values }) => {
    for (const { button, path, value } of writers) button.setAttribute("aria-pressed", JSON.stringify(values[path]) === value);
  };
  const element = el("div", { class: "panel buttons", role: "group", "aria-label": "Commands" }, [...groups.values()]);
  return [{ element, place: "top", paths: writers.map(({ path }) => path), update }];
}
