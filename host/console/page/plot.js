// Strip charts of fields against simulated time, sampled at each frame.

import { el, fields, formatValue, setText, watch } from "./core.js";

/** Samples kept for each field: a minute of a running bench. */
const CAPACITY = 1200;
const COLOURS = 6;
const DASHES = [[], [6, 3], [2, 2]];
/** Pixels up or down within one across. */
const STEEP = 4;
/** Frames further apart than this have missed too much for a line between them. */
const MAX_PAUSE_MS = 1500;
const MARGIN = { left: 46, right: 10, top: 8, bottom: 18 };

const dirty = new Set();
let palette = null;
document.addEventListener("theme", () => (palette = null));

function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const read = (name) => style.getPropertyValue(`--${name}`);
  const series = Array.from({ length: COLOURS }, (_, index) => read(`series-${index}`));
  return { grid: read("line"), label: read("dim"), font: `10px ${read("mono")}`, series };
}

/** Runs `draw` before the next paint, once however often it is asked for. */
function schedule(draw) {
  if (!dirty.size) {
    requestAnimationFrame(() => {
      const due = [...dirty];
      dirty.clear();
      palette ??= readPalette();
      for (const action of due) action();
    });
  }
  dirty.add(draw);
}

/** Whether the run went steadily from one frame to the next, and did not jump as at a restore or a step. */
function flows(before, frame) {
  const running = [before, frame].filter((one) => one?.state === "running");
  if (!before || !running.length || frame.at - before.at > MAX_PAUSE_MS) return false;
  if (running.some(({ speed }) => speed === null)) return running.length === 2 && before.speed === frame.speed;
  return frame.time - before.time <= (Math.max(...running.map(({ speed }) => speed)) * MAX_PAUSE_MS) / 1000;
}

/** The last samples of several fields, oldest first, in memory that never grows. */
class History {
  constructor(series) {
    this.times = new Float64Array(CAPACITY);
    /** 1 where no line leads to the sample. */
    this.jumps = new Uint8Array(CAPACITY);
    this.columns = Array.from({ length: series }, () => new Float64Array(CAPACITY));
    this.length = 0;
  }

  /** Returns whether anything changed. */
  add(time, values, isJump) {
    // Time goes back at a restore, and what followed that instant no longer happened.
    while (this.length && this.times[this.length - 1] > time) this.length--;
    if (this.times[this.length - 1] === time) {
      if (values.every((value, index) => Object.is(value, this.columns[index][this.length - 1]))) return false;
      isJump = this.jumps[--this.length];
    }
    if (this.length === CAPACITY) {
      for (const column of [this.times, this.jumps, ...this.columns]) column.copyWithin(0, 1);
      this.length--;
    }
    this.times[this.length] = time;
    this.jumps[this.length] = isJump;
    values.forEach((value, index) => (this.columns[index][this.length] = value));
    this.length++;
    return true;
  }

  range() {
    let [low, high] = [Infinity, -Infinity];
    for (const column of this.columns) {
      for (let at = 0; at < this.length; at++) {
        if (!Number.isFinite(column[at])) continue;
        low = Math.min(low, column[at]);
        high = Math.max(high, column[at]);
      }
    }
    if (low > high) return [0, 1];
    const margin = Math.max((high - low) * 0.06, Math.abs(high) * 1e-9);
    const flat = Math.abs(high) * 0.1 || 1;
    return low === high ? [low - flat, high + flat] : [low - margin, high + margin];
  }
}

/** At most about `count` round numbers between `low` and `high`, with their labels. */
function ticks(low, high, count) {
  const rough = (high - low) / Math.max(count, 2);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  // A range at the limits of a float has no step.
  if (!(step > 0 && step < Infinity)) return [];
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => {
    const value = Number(((first + index) * step).toPrecision(12));
    const [plain, exponential] = [String(value), value.toExponential()];
    return [value, plain.length > 7 && exponential.length < plain.length ? exponential : plain];
  });
}

/** Draws a series. Steep strokes are slow to fill, so those within a column of pixels become one bar. */
function trace(context, { length, jumps }, x, y, isStepped) {
  let [lastX, lastY] = [NaN, NaN];
  context.beginPath();
  for (let at = 0; at < length; at++) {
    if (!Number.isFinite(y(at))) {
      lastY = NaN;
      continue;
    }
    if (Number.isNaN(lastY) || jumps[at]) {
      context.moveTo((lastX = x(at)), (lastY = y(at)));
      context.fillRect(lastX - 1, lastY - 1, 2, 2);
      continue;
    }
    const column = Math.floor(x(at));
    if (isStepped || column > lastX + 2) {
      if (isStepped) context.lineTo(x(at), lastY);
      context.lineTo((lastX = x(at)), (lastY = y(at)));
      continue;
    }
    let [top, bottom] = [Math.min(lastY, y(at)), Math.max(lastY, y(at))];
    while (at + 1 < length && x(at + 1) < column + 1 && Number.isFinite(y(at + 1))) {
      at++;
      top = Math.min(top, y(at));
      bottom = Math.max(bottom, y(at));
    }
    const isSteep = bottom - top > STEEP;
    if (isSteep) context.fillRect(column, Math.round(top), 1, Math.round(bottom - top));
    context[isSteep ? "moveTo" : "lineTo"]((lastX = x(at)), (lastY = y(at)));
  }
  context.stroke();
}

function paint(context, width, height, history, stepped) {
  context.clearRect(0, 0, width, height);
  if (!history.length) return;
  const { times, length } = history;
  const [start, end] = [times[0], length > 1 ? times[length - 1] : times[0] + 1];
  const isLogic = stepped.every(Boolean);
  const [low, high] = isLogic ? [-0.1, 1.1] : history.range();
  context.font = palette.font;
  const levels = isLogic ? [[0, "false"], [1, "true"]] : ticks(low, high, height / 28);
  const left = Math.max(MARGIN.left, ...levels.map(([, label]) => context.measureText(label).width + 8));
  const [right, top, bottom] = [width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const x = (time) => left + ((time - start) / (end - start)) * (right - left);
  const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - top);

  const label = (text, atX, atY, align) => {
    Object.assign(context, { fillStyle: palette.label, textAlign: align, textBaseline: "middle" });
    context.fillText(text, atX, atY);
    context.fillStyle = palette.grid;
  };
  for (const [value, text] of levels) {
    label(text, left - 6, y(value), "right");
    context.fillRect(left, Math.round(y(value)), right - left, 1);
  }
  for (const [time, text] of ticks(start, end, width / 80)) {
    label(`${text} s`, x(time), bottom + 11, x(time) > right - 24 ? "right" : "center");
    context.fillRect(Math.round(x(time)), top, 1, bottom - top);
  }

  history.columns.forEach((column, series) => {
    Object.assign(context, { strokeStyle: palette.series[series % COLOURS], fillStyle: palette.series[series % COLOURS], lineWidth: 1 });
    context.setLineDash(DASHES[series % DASHES.length]);
    trace(context, history, (at) => x(times[at]), (at) => y(column[at]), stepped[series]);
    context.fillRect(x(times[length - 1]) - 2, y(column[length - 1]) - 2, 4, 4);
  });
}

/** Adds a chart of `paths` to `container`. It asks for values only while its view is shown. */
export function plot(container, paths) {
  const history = new History(paths.length);
  const stepped = paths.map((path) => fields.get(path)?.type === "bool");
  const latest = paths.map(() => el("b", {}, "–"));
  const keys = paths.map((path, index) =>
    el("span", {}, el("i", { class: `series-${index % COLOURS}` }), el("span", { class: "dim" }, path), latest[index], fields.get(path)?.unit),
  );
  const canvas = el("canvas", { role: "img", "aria-label": `Plot of ${paths.join(", ")}` });
  const figure = el("figure", { class: "plot" }, el("figcaption", { class: "mono" }, keys), canvas);
  container.append(figure);

  const context = canvas.getContext("2d");
  let [width, height] = [0, 0];
  const draw = () => width && paint(context, width, height, history, stepped);
  const redraw = () => schedule(draw);
  const sizes = new ResizeObserver(([{ contentRect }]) => {
    ({ width, height } = contentRect);
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    redraw();
  });
  sizes.observe(canvas);
  document.addEventListener("theme", redraw);

  let before = null;
  const stop = watch(
    () => (width ? paths : []),
    ({ time, state, speed, values }) => {
      const frame = { time, state, speed, at: performance.now() };
      const isJump = !flows(before, frame);
      before = frame;
      // A frame without the values leaves a gap in the line.
      if (!width && !Number.isFinite(history.columns[0][history.length - 1])) return;
      if (!history.add(time, paths.map((path) => Number(values[path] ?? NaN)), isJump)) return;
      paths.forEach((path, index) => setText(latest[index], formatValue(values[path])));
      redraw();
    },
  );
  return {
    remove() {
      stop();
      sizes.disconnect();
      document.removeEventListener("theme", redraw);
      figure.remove();
    },
  };
}
