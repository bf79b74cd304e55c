// The tasks of each processor's operating system, and how much of its stack each has used.

import { el, setText } from "../core.js";
import { bar, panel, poller } from "./parts.js";

const REST_MS = 250;
const NEARLY_FULL = 0.8;
const NO_SYSTEM = "the program has no symbols of";

function taskRow() {
  const [meter, setShare] = bar("Stack used");
  const cells = ["name", "state", "number", "number"].map((kind) => el("td", { class: kind }));
  const row = el("tr", {}, cells.slice(0, 3), el("td", { class: "stack" }, meter), cells[3]);
  row.show = ({ id, name, state, priority, running, stack_used: used, stack_size: size }) => {
    const share = Math.min((used ?? 0) / (size || 1), 1);
    const [tone, mark] = share >= 1 ? ["bad", "✕ full: "] : share >= NEARLY_FULL ? ["warn", "▲ "] : ["", ""];
    const texts = [name.trim() || `0x${id.toString(16)}`, `${running ? "▶ " : ""}${state}`, priority ?? "–", `${mark}${used ?? "?"} / ${size}`];
    texts.forEach((text, column) => setText(cells[column], String(text)));
    row.className = `${tone} ${running ? "running" : ""}`;
    setShare(share);
  };
  return row;
}

function taskPanel(model) {
  const head = ["Task", "State", "Priority", "Stack", "Bytes"].map((text, column) => el("th", { class: column && column % 2 === 0 ? "number" : "" }, text));
  const [body, note] = [el("tbody", { class: "mono" }), el("p", { class: "dim" })];
  const element = panel("tasks wide", `${model.name}: tasks`, el("table", { class: "dense" }, el("thead", {}, el("tr", {}, head)), body), note);
  element.hidden = true;
  let hasSystem = true;
  const take = ({ tasks, error }) => {
    hasSystem = !error?.startsWith(NO_SYSTEM);
    element.hidden = !hasSystem;
    setText(note, error ?? (tasks.length ? "" : "No task yet"));
    while (body.rows.length > tasks.length) body.lastChild.remove();
    tasks.forEach((task, place) => (body.rows[place] ?? body.appendChild(taskRow())).show(task));
  };
  const poll = poller("panel_tasks", REST_MS, () => ({ model: model.name }), take, (error) => take({ tasks: [], error }));
  return { element, place: "main", update: () => hasSystem && poll() };
}

const runsTasks = ({ name, routines }) => ["tasks", "read_memory"].every((routine) => routines.some(({ path }) => path === `${name}.${routine}`));

export default (models) => models.filter(runsTasks).map(taskPanel);
