// What every view shares: calls to the server, the stream of frames, and making elements.

const FRAME_MS = 50;
const IDLE_MS = 500;
const SILENCE_MS = 3000;
const MAX_READ = 10000;
const MAX_NOTICES = 4;
const MAX_SHOWN_CHARACTERS = 200;

/** A node's steps in simNetwork, in order. */
export const STEPS = ["Interrogation", "Exchange", "Consolidation", "Up&Down"];
/** The answer to `hello`, filled in before any view is mounted. */
export const bench = {};
/** A run's fields by path: `{path, type, unit}`. */
export const fields = new Map();

const watchers = new Set();
let logAfter = 0;
let ending = null;

/** Makes a call. A rejection has the HTTP `status` if the server answered. */
export async function api(call, body = {}, signal = undefined) {
  const response = await fetch(`/api/${call}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Token": location.hash.slice(1) },
    body: JSON.stringify(body),
    signal,
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  const error = new Error(refusal.error ?? `${response.status} ${response.statusText}`);
  throw Object.assign(error, { status: response.status });
}

/** Gives a command. Resolves to its answer, or shows why it was refused and resolves to null. */
export async function command(body) {
  try {
    return await api("command", body);
  } catch (error) {
    const what = [body.do, body.path ?? body.name].filter(Boolean).join(" ");
    notify(error.status ? `Refused: ${what}: ${error.message}` : `No answer to ${what}: it may not have been done.`, "bad");
    return null;
  }
}

/** Shows a notice. A "bad" one stays until it is dismissed. */
export function notify(text, tone = "good") {
  const notices = document.getElementById("notices");
  const bad = tone === "bad";
  const notice = el("div", { class: `notice ${tone}`, role: bad ? "alert" : "status" }, el("span", {}, text));
  notice.append(el("button", { class: "quiet", "aria-label": "Dismiss", onclick: () => notice.remove() }, "×"));
  notices.append(notice);
  if (notices.children.length > MAX_NOTICES) notices.firstChild.remove();
  if (!bad) setTimeout(() => notice.remove(), 4000);
}

/** Makes an element. `props` are attributes and `on*` handlers; children that are not nodes become text. */
export function el(tag, props = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(props ?? {})) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) element.append(child);
  }
  return element;
}

/** Makes an SVG element. */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Changes an element's text only if it differs, which spares a layout and keeps a selection. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Calls `onFrame` with each frame, which has the values of `paths()`. Returns a function that stops it. */
export function watch(paths, onFrame) {
  const watcher = { paths, onFrame };
  watchers.add(watcher);
  return () => watchers.delete(watcher);
}

/** Seconds as `hh:mm:ss.mmm`, after the days if there are any. */
export function formatTime(seconds) {
  const ms = Math.floor(Math.abs(seconds) * 1000 + 1e-6);
  const part = (size, count, digits) => String(Math.floor(ms / size) % count).padStart(digits, "0");
  const days = Math.floor(ms / 864e5);
  const clock = `${part(36e5, 24, 2)}:${part(6e4, 60, 2)}:${part(1000, 60, 2)}.${part(1, 1000, 3)}`;
  return `${seconds < 0 ? "-" : ""}${days ? `${days}d ` : ""}${clock}`;
}

/** A short span of time, in the unit that suits it. */
export function formatSpan(seconds) {
  const [size, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
  return `${Number((seconds / size).toPrecision(3))} ${unit}`;
}

export const formatCount = (number) => number.toLocaleString("en");
export const hex = (number, digits) => number.toString(16).toUpperCase().padStart(digits, "0");

/** A value in short: floats to 7 digits, words in hexadecimal, and long ones cut. */
export function formatValue(value) {
  if (value === null || value === undefined) return "–";
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(7)));
  if (Array.isArray(value)) {
    const words = value.slice(0, 32).map((word) => hex(word, 4));
    return words.join(" ") + (value.length > 32 ? ` … (${value.length})` : "");
  }
  const text = String(value);
  return text.length > MAX_SHOWN_CHARACTERS ? `${text.slice(0, MAX_SHOWN_CHARACTERS)}…` : text;
}

/** Fills in `bench` and `fields`, waiting for the server as long as it takes. */
export async function connect() {
  for (;;) {
    try {
      Object.assign(bench, await api("hello"));
      break;
    } catch (error) {
      showLoss(error);
      await sleep(IDLE_MS);
    }
  }
  for (const model of bench.models ?? []) for (const field of model.fields) fields.set(field.path, field);
  showLink("live");
}

/** Asks for frames, or outside a run for signs of life, and keeps the banner true. Never returns. */
export async function follow() {
  const isRun = bench.mode === "run";
  let lost = false;
  for (;;) {
    const began = performance.now();
    // A late answer is still taken, but until it comes nothing on the page is live.
    const silence = setTimeout(() => showLoss(new Error()), SILENCE_MS);
    try {
      const giveUp = AbortSignal.timeout(10 * SILENCE_MS);
      if ((lost || !isRun) && (await api("hello", {}, giveUp)).id !== bench.id) return location.reload();
      if (isRun) deliver(await api("frame", { read: wantedPaths(), log_after: logAfter }, giveUp));
      if (ending) showLink("ended", ending);
      else showLink("live");
      lost = false;
    } catch (error) {
      lost = true;
      showLoss(error);
    }
    clearTimeout(silence);
    const period = isRun && !lost && !document.hidden ? FRAME_MS : IDLE_MS;
    await sleep(period - (performance.now() - began));
  }
}

function wantedPaths() {
  const wanted = new Set([...watchers].flatMap((watcher) => guarded(watcher.paths) ?? []));
  return [...wanted].filter((path) => fields.has(path)).slice(0, MAX_READ);
}

function deliver(frame) {
  logAfter = frame.log.at(-1)?.n ?? logAfter;
  const reason = frame.reason ? `: ${frame.reason}` : "";
  ending = frame.state === "ended" ? `The run ended at ${formatTime(frame.time)}${reason}. Nothing here is live.` : null;
  for (const watcher of [...watchers]) guarded(() => watcher.onFrame(frame));
}

/** One view's fault must neither stop the others nor pass for a lost link. */
function guarded(action) {
  try {
    return action();
  } catch (error) {
    reportError(error);
  }
}

function showLoss(error) {
  if (error.status === 401 || error.status === 403) {
    showLink("lost", "The server does not accept this page's token. Open the whole address that flatsat printed. Nothing here is live.");
  } else if (ending) {
    showLink("ended", ending);
  } else {
    const cause = error.status ? error.message : "flatsat has ended, or is stuck waiting for a model or a node";
    showLink("lost", `Link lost: ${cause}. Nothing here is live. Reconnecting…`);
  }
}

function showLink(link, text = "") {
  if (document.body.dataset.link !== link) {
    document.body.dataset.link = link;
    document.body.classList.toggle("stale", link !== "live");
    document.dispatchEvent(new CustomEvent("link", { detail: link }));
  }
  setText(document.getElementById("banner"), text);
}

function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
