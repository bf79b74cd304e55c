// The load over time: bus A above the axis and bus B below it, with a cross wherever there was an error.

import { el, formatSpan, setText } from "./core.js";

const [LEFT, MARKS, LABELS] = [52, 12, 14];
const SCALES = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1];

/** A click gives `onChoose` the first row at that time. */
export function timeline(onChoose) {
  let bins = [];
  const onclick = ({ offsetX }) => {
    const bin = bins[Math.floor(((offsetX - LEFT) / (element.clientWidth - LEFT)) * bins.length)];
    if (bin) onChoose(bin[3]);
  };
  const element = el("canvas", { role: "img", "aria-label": "Load over time", title: "Click to go to that time", onclick });
  const caption = el("h2", {}, "Load");

  function draw({ start, width: step, bins: latest }, onScreen) {
    bins = latest;
    const [width, height] = [element.clientWidth, element.clientHeight];
    [element.width, element.height] = [width * devicePixelRatio, height * devicePixelRatio];
    if (!bins.length) return;
    const [pen, style] = [element.getContext("2d"), getComputedStyle(element)];
    const use = (colour) => (pen.fillStyle = style.getPropertyValue(colour));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "10px system-ui, sans-serif";

    const seen = bins.filter(([a]) => a !== null);
    const mean = (side) => `${((100 * seen.reduce((sum, bin) => sum + bin[side], 0)) / (seen.length || 1)).toFixed(1)}%`;
    setText(caption, `Load of a channel: A ${mean(0)}, B ${mean(1)}, in steps of ${formatSpan(step)}`);
    const peak = Math.max(...seen.flatMap(([a, b]) => [a, b]));
    const scale = SCALES.find((scale) => scale >= peak) ?? 1;
    const half = (height - MARKS - LABELS) / 2;
    const [axis, span] = [MARKS + half, step * bins.length];
    const x = (time) => LEFT + ((time - start) / span) * (width - LEFT);
    const bar = (load) => (load ? Math.max(1, Math.min(load / scale, 1) * half) : 0);

    let crossed = -Infinity;
    bins.forEach(([a, b, errors], index) => {
      const [left, right] = [index, index + 1].map((edge) => Math.round(x(start + edge * step)));
      use("--series-0");
      pen.fillRect(left, axis - bar(a), right - left, bar(a));
      use("--series-1");
      pen.fillRect(left, axis + 1, right - left, bar(b));
      use("--line");
      if (a === null) pen.fillRect(left, MARKS, right - left, 2 * half);
      use("--bad");
      if (errors && left - crossed > 7) pen.fillText("✕", (crossed = left) - 3, MARKS - 3);
    });

    use("--dim");
    pen.fillRect(LEFT, axis, width - LEFT, 1);
    pen.fillText(`A ${100 * scale}%`, 0, MARKS + 8);
    pen.fillText(`B ${100 * scale}%`, 0, axis + half);
    const tick = 10 ** Math.ceil(Math.log10(span / 15));
    for (let n = Math.ceil(start / tick); n * tick < start + span; n++) {
      pen.fillRect(x(n * tick), height - LABELS + 2, 1, LABELS);
      pen.fillText(`${Number((n * tick).toPrecision(12))} s`, x(n * tick) + 3, height - 2);
    }
    if (!onScreen.length) return;
    const [from, to] = [x(onScreen[0]), x(onScreen.at(-1))];
    pen.strokeStyle = style.getPropertyValue("--text");
    pen.strokeRect(Math.min(from, width - 3), MARKS, Math.max(2, to - from), 2 * half);
  }

  return { element, caption, draw };
}
