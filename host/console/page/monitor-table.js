// A table of any number of rows, of which only those on screen exist.
//
// Its place is a row's number. The scroll bar is a separate strip of bounded height that only
// stands for that number, since browsers limit an element's height to some millions of pixels.

import { api, el, setText } from "./core.js";
import { COLUMNS, cells, gapText, isGap } from "./monitor-message.js";

const ROW_PIXELS = 20;
const MAX_STRIP_PIXELS = 1e6;
const REFRESH_MS = 100;
const RETRY_MS = 1000;

export function messageTable({ isLive, onSelect, onFollow }) {
  let [filter, follows, top, selected, isSelectionDue] = [{}, isLive, 0, null, false];
  let shown = { first: 0, end: 0, from: 0, rows: [] };
  let [isVisible, isBusy, isDue, isGrowing, timer, barTop, wheeled] = [false, false, false, true, 0, 0, 0];

  const body = el("div", { class: "rows", role: "rowgroup" });
  const strip = el("div");
  const bar = el("div", { class: "bar", tabindex: -1, "aria-hidden": true, onscroll }, strip);
  const note = el("div", { class: "dim note" });
  const head = el("div", { class: "head", role: "row" }, COLUMNS.map((name) => el("span", { role: "columnheader" }, name)));
  const element = el("div", { class: "panel table mono", role: "grid", "aria-label": "Messages", tabindex: 0, onkeydown }, head, body, bar, note);
  element.addEventListener("wheel", onwheel, { passive: false });
  new ResizeObserver(refresh).observe(body);

  const fitting = () => Math.max(1, Math.floor(body.clientHeight / ROW_PIXELS));
  const lastTop = () => Math.max(shown.first, shown.end - fitting());
  const travel = () => bar.scrollHeight - bar.clientHeight;

  function moveTo(row, follow = false) {
    [top, follows] = [Math.max(0, Math.round(row)), follow && isLive];
    onFollow(follows);
    refresh();
  }

  function scrollToRow(row) {
    moveTo(Math.min(row, lastTop()), row >= lastTop());
  }

  function onscroll() {
    if (!isVisible || bar.scrollTop === barTop) return;
    barTop = bar.scrollTop;
    const share = barTop > travel() - 1 ? 1 : barTop / travel();
    scrollToRow(shown.first + share * (lastTop() - shown.first));
  }

  function onwheel(event) {
    event.preventDefault();
    wheeled += event.deltaY * [1 / ROW_PIXELS, 1, fitting()][event.deltaMode];
    const rows = Math.trunc(wheeled);
    wheeled -= rows;
    if (rows) scrollToRow(top + rows);
  }

  function onkeydown(event) {
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -fitting(), PageDown: fitting(), Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    if (step === Infinity && isLive) return moveTo(top, true);
    const isOnScreen = selected !== null && selected >= top && selected < top + fitting();
    const start = isOnScreen ? selected : step > 0 ? top - 1 : Math.min(top + fitting(), shown.end);
    select(Math.max(shown.first, Math.min(start + step, shown.end - 1)));
  }

  function select(row, newTop = Math.max(Math.min(top, row), row - fitting() + 1)) {
    [selected, isSelectionDue] = [row, true];
    moveTo(newTop);
  }

  /** Asks for the rows on screen, one call at a time. */
  async function refresh() {
    isDue = isBusy;
    if (isBusy || !isVisible) return;
    clearTimeout(timer);
    isBusy = true;
    const asked = filter;
    const answer = await api("bus_rows", { filter, from: follows ? null : top, count: fitting() }).catch((error) => ({ error }));
    isBusy = false;
    // The banner reports a lost link, and the last rows stay under it.
    if (answer.error?.status) draw({ ...shown, rows: [] }, answer.error.message);
    else if (!answer.error && asked === filter && isVisible) draw(answer, answer.end > answer.first ? "" : "No message to show.");
    if (isDue) refresh();
    else if (answer.error || isGrowing) timer = setTimeout(refresh, answer.error ? RETRY_MS : REFRESH_MS);
  }

  function draw(answer, remark) {
    shown = answer;
    setText(note, remark);
    element.setAttribute("aria-rowcount", shown.end - shown.first + 1);
    while (body.children.length > shown.rows.length) body.lastChild.remove();
    while (body.children.length < shown.rows.length) {
      const index = body.children.length;
      const onpointerdown = () => select(shown.from + index, shown.from);
      body.append(el("div", { role: "row", onpointerdown }, COLUMNS.map(() => el("span", { role: "gridcell" }))));
    }
    shown.rows.forEach((row, index) => fill(body.children[index], row, shown.from + index));
    const row = shown.rows[selected - shown.from];
    if (isSelectionDue && row) {
      isSelectionDue = false;
      onSelect(row);
    }
    // A later move is waiting for its rows, and must not be undone.
    if (isDue) return;
    top = shown.from;
    const beyond = lastTop() - shown.first;
    strip.style.height = `${bar.clientHeight + Math.min(beyond * ROW_PIXELS, MAX_STRIP_PIXELS)}px`;
    if (bar.scrollTop !== barTop) return;
    bar.scrollTop = beyond ? (travel() * (top - shown.first)) / beyond : 0;
    barTop = bar.scrollTop;
  }

  function fill(line, row, number) {
    const texts = isGap(row) ? [gapText(row)] : cells(row);
    COLUMNS.forEach((_, column) => setText(line.children[column], texts[column] ?? ""));
    const marks = { gap: isGap(row), faulty: row.errors, retry: row.retry, "on-b": row.bus === "B", hit: row.is_trigger };
    line.className = Object.keys(marks).filter((mark) => marks[mark]).join(" ");
    line.ariaSelected = number === selected;
    line.ariaRowIndex = number - shown.first + 2;
  }

  return {
    element,
    follow: () => moveTo(top, true),
    goTo: (row) => select(row, row - Math.floor(fitting() / 2)),
    /** The times of the messages on screen. */
    times: () => shown.rows.filter((row) => !isGap(row)).map((row) => row.time_s),
    setFilter(chosen) {
      [filter, selected, isSelectionDue, isGrowing] = [chosen, null, false, true];
      onSelect(null);
      moveTo(0, true);
    },
    setGrowing(grows) {
      if (grows === isGrowing) return;
      isGrowing = grows;
      refresh();
    },
    show() {
      [isVisible, barTop] = [true, bar.scrollTop];
      refresh();
    },
    hide() {
      isVisible = false;
    },
  };
}
