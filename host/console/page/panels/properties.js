// The bench's properties, each with its verdict so far.

import { bench, el, setText } from "../core.js";
import { panel } from "./parts.js";

const MARKS = { true: ["good", "✓"], false: ["bad", "✕"], null: ["dim", "…"] };

function properties() {
  const cells = bench.properties.map(() => el("td"));
  const rows = bench.properties.map(({ name, meaning }, place) =>
    el("tr", {}, el("th", { scope: "row" }, name), cells[place], el("td", { class: "dim" }, meaning)),
  );
  const update = ({ verdicts }) =>
    verdicts.forEach(({ holds, text }, place) => {
      const [tone, mark] = MARKS[holds];
      cells[place].className = tone;
      setText(cells[place], `${mark} ${text}`);
    });
  return { element: panel("properties wide", "Properties", el("table", { class: "dense" }, rows)), place: "main", update };
}

export default () => (bench.properties.length ? [properties()] : []);
