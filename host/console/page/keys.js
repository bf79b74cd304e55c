// Keys that work anywhere on the page, and the overlay that lists them.

import { el } from "./core.js";

const bindings = new Map();

/** Makes `key`, as `KeyboardEvent.key` names it, do `action` unless the user is typing. */
export function bindKey(key, description, action) {
  bindings.set(key, { description, action });
}

/** Opens a modal dialog, which Escape closes. */
export function openDialog(title, ...content) {
  const dialog = el("dialog", { class: "panel", "aria-label": title, onclose: () => dialog.remove() }, el("h2", {}, title), content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function showKeys() {
  const rows = [...bindings].map(([key, { description }]) => [key.toUpperCase(), description]);
  rows.push(["Esc", "Close a dialog, leave a text box, dismiss notices"]);
  const table = el("table", { class: "dense" }, rows.map(([key, text]) => el("tr", {}, el("td", {}, el("kbd", {}, key)), el("td", {}, text))));
  openDialog("Keys", table, el("form", { method: "dialog", class: "row" }, el("button", {}, "Close")));
}

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const typing = event.target.matches("input:not([type=checkbox], [type=radio], [type=range]), textarea, select");
  if (event.key === "Escape") {
    if (typing) event.target.blur();
    else document.getElementById("notices").replaceChildren();
  }
  const binding = bindings.get(event.key.toLowerCase());
  if (typing || !binding) return;
  event.preventDefault();
  binding.action();
});
