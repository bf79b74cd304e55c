// The model shop's tree. Only the rows in sight exist, and only their values are asked for.

import { bench, el, setText } from "./core.js";
import { showValue } from "./values.js";

/** As in shop.css. */
const ROW_HEIGHT = 22;
/** A bench with more entries starts with its models closed. */
const MAX_OPEN_AT_FIRST = 150;

/** Items are `{is: "model" | "field" | "routine", path, label, type, unit, model}`. */
function modelItem(model) {
  const child = (is, path, type, unit) => {
    const label = path.startsWith(`${model.name}.`) ? path.slice(model.name.length + 1) : path;
    return { is, path, label, type, unit, model, words: `${path} ${model.kind} ${unit ?? ""}`.toLowerCase() };
  };
  const children = [
    ...model.fields.map(({ path, type, unit }) => child("field", path, type, unit)),
    ...model.routines.map(({ path, argument }) => child("routine", path, argument)),
  ];
  return { ...child("model", model.name, model.kind), children };
}

export class Tree {
  /** The rows that exist, by item. */
  #rows = new Map();
  #listed = [];
  #terms = [];
  #forced = new Set();
  #models = bench.models.map(modelItem);
  #window = el("div", { class: "window" });
  #extent = el("div", { class: "extent" }, this.#window);
  #onSelect;
  #onEnter;
  selected = null;
  element = el("div", { class: "tree mono", role: "tree", "aria-label": "Models", tabindex: 0 }, this.#extent);

  constructor(onSelect, onEnter) {
    this.#onSelect = onSelect;
    this.#onEnter = onEnter;
    const isSmall = this.#models.reduce((sum, model) => sum + model.children.length, 0) <= MAX_OPEN_AT_FIRST;
    for (const model of this.#models) model.isOpen = isSmall;
    this.element.addEventListener("scroll", () => this.#draw());
    this.element.addEventListener("keydown", (event) => this.#key(event));
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  /** Lists the entries that contain every word of `text`, and returns how many there are. */
  search(text) {
    this.#terms = text.toLowerCase().split(/\s+/).filter(Boolean);
    let count = 0;
    const fits = (item) => this.#terms.every((term) => item.words.includes(term));
    for (const model of this.#models) {
      model.found = model.children.filter(fits);
      model.isListed = model.found.length > 0 || fits(model);
      model.isOpenInSearch = true;
      count += model.found.length;
    }
    this.element.scrollTop = 0;
    this.#list();
    return count;
  }

  /** Moves the keyboard from the search box to its first result. */
  enter() {
    this.#select(this.#listed.find((item) => item.is !== "model") ?? this.#listed[0]);
    this.element.focus();
  }

  visiblePaths() {
    return [...this.#rows.keys()].filter((item) => item.is === "field").map((item) => item.path);
  }

  update({ values, forced }) {
    this.#forced = new Set(forced);
    for (const [item, row] of this.#rows) {
      if (item.is !== "field") continue;
      if (item.path in values) setText(row.querySelector(".value"), showValue(item.type, values[item.path]));
      row.querySelector(".badge").hidden = !this.#forced.has(item.path);
    }
  }

  /** The key of a model's item that says whether it is open. A search does not disturb the other. */
  get #openness() {
    return this.#terms.length ? "isOpenInSearch" : "isOpen";
  }

  #list() {
    const listed = this.#models.filter((model) => model.isListed);
    this.#listed = listed.flatMap((model) => (model[this.#openness] ? [model, ...model.found] : [model]));
    this.#extent.style.height = `${this.#listed.length * ROW_HEIGHT}px`;
    this.#draw();
  }

  #draw() {
    const first = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    const inSight = this.#listed.slice(first, first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 1);
    this.#rows = new Map(inSight.map((item) => [item, this.#rows.get(item) ?? this.#row(item)]));
    this.element.removeAttribute("aria-activedescendant");
    for (const [item, row] of this.#rows) {
      row.setAttribute("aria-selected", item === this.selected);
      if (item.is === "model") row.setAttribute("aria-expanded", item[this.#openness]);
      if (item === this.selected) this.element.setAttribute("aria-activedescendant", row.id);
    }
    this.#window.style.top = `${first * ROW_HEIGHT}px`;
    this.#window.replaceChildren(...this.#rows.values());
  }

  #row(item) {
    const onclick = () => {
      this.#select(item);
      if (item.is === "model") this.#open(item, !item[this.#openness]);
    };
    const name = el("span", { class: "label", title: item.path }, item.label, item.is === "routine" && "()");
    const dim = (text) => el("span", { class: "dim" }, text);
    const cells = {
      model: () => [dim(item.type)],
      routine: () => [dim(item.type === "nothing" ? "routine" : `routine, takes ${item.type}`)],
      field: () => [el("span", { class: "value" }, "–"), dim(item.unit), dim(item.type), el("span", { class: "badge warn", hidden: true }, "forced")],
    }[item.is]();
    const level = item.is === "model" ? 1 : 2;
    return el("div", { id: `${item.is}:${item.path}`, class: item.is, role: "treeitem", "aria-level": level, "aria-label": item.path, onclick }, name, cells);
  }

  #open(model, isOpen) {
    model[this.#openness] = isOpen;
    this.#list();
  }

  #select(item) {
    if (!item) return;
    const top = this.#listed.indexOf(item) * ROW_HEIGHT;
    this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, top + ROW_HEIGHT - this.element.clientHeight));
    const isNew = item !== this.selected;
    this.selected = item;
    this.#draw();
    if (isNew) this.#onSelect(item);
  }

  #key(event) {
    const at = this.#listed.indexOf(this.selected);
    const item = this.#listed[at];
    const page = Math.floor(this.element.clientHeight / ROW_HEIGHT);
    const move = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }[event.key];
    if (move) this.#select(this.#listed[Math.max(0, Math.min(at + move, this.#listed.length - 1))]);
    else if (!item || !["ArrowLeft", "ArrowRight", "Enter"].includes(event.key)) return;
    else if (item.is === "model") this.#open(item, event.key === "Enter" ? !item[this.#openness] : event.key === "ArrowRight");
    else if (event.key === "ArrowLeft") this.#select(this.#models.find((model) => model.model === item.model));
    else this.#onEnter();
    event.preventDefault();
  }
}
