// A campaign's charts. The verdict graph and the interval bars are the report's, and come ready drawn.

import { svg } from "./core.js";

const [LEFT, RIGHT, TOP, FLOOR] = [38, 388, 15, 210];

/** Shows an SVG of the server's, which holds numbers and fixed words only. */
export function chart(container, markup) {
  if (container.markup === markup) return;
  container.markup = markup;
  container.replaceChildren(new DOMParser().parseFromString(markup, "text/html").body.firstChild);
}

/** The interval against the number of runs. */
export function narrowing(points, required) {
  const decades = Math.max(1, Math.ceil(Math.log10(points.at(-1)?.runs ?? 1)));
  const x = (runs) => LEFT + ((RIGHT - LEFT) * Math.log10(runs)) / decades;
  const y = (share) => FLOOR + (TOP - FLOOR) * share;
  const along = (key) => points.map((point) => `${x(point.runs).toFixed(1)},${y(point[key]).toFixed(1)}`);
  const label = (kind, atX, atY, text) => svg("text", { class: kind, x: atX, y: atY }, text);
  const level = (kind, share) => svg("path", { class: kind, d: `M${LEFT} ${y(share)}H${RIGHT}` });
  const about = { class: "chart", viewBox: "0 0 400 246", role: "img", "aria-label": "The interval against the runs" };
  const picture = svg("svg", about, label("middle", (LEFT + RIGHT) / 2, FLOOR + 33, "runs"));
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    picture.append(level("grid", share), label("end", LEFT - 8, y(share) + 4, share));
  }
  for (let decade = 0; decade <= decades; decade++) {
    picture.append(label("middle", x(10 ** decade), FLOOR + 16, decade < 5 ? 10 ** decade : `1e${decade}`));
  }
  picture.append(
    svg("polygon", { class: "band", points: [...along("high"), ...along("low").reverse()].join(" ") }),
    svg("polyline", { class: "line", points: along("estimate").join(" ") }),
  );
  if (required) picture.append(level("required", required.probability));
  return picture;
}
