// The bus monitor, for a run or a recording: filters, trigger, timeline, messages and their words.

import { api, bench, el, formatCount, notify, setText } from "./core.js";
import { showDetail } from "./monitor-message.js";
import { messageTable } from "./monitor-table.js";
import { timeline } from "./monitor-timeline.js";

const SURVEY_MS = 200;

const counted = (number, one, many = `${one}s`) => `${formatCount(number)} ${number === 1 ? one : many}`;
const option = (value, text) => el("option", { value }, text);

/** The numbers in a text such as "1, 5", or null if it holds anything else. */
function addresses(text) {
  const parts = text.split(/[\s,]+/).filter(Boolean);
  return parts.every((part) => /^\d+$/.test(part) && Number(part) < 32) ? parts.map(Number) : null;
}

function filterBar(onChange) {
  const box = () => el("input", { size: 7, placeholder: "all" });
  const [terminals, subaddresses] = [box(), box()];
  const channel = el("select", { "aria-label": "Channel" }, option("", "all"));
  const bus = el("select", { "aria-label": "Bus" }, option("", "A and B"), option("A", "A"), option("B", "B"));
  const shows = [option("all", "everything"), option("errors", "errors only"), option("errors_and_retries", "errors and retries")];
  const show = el("select", { "aria-label": "Show" }, shows);
  const complaint = el("span", { class: "badge bad", role: "alert", hidden: true }, "Not applied: give numbers from 0 to 31, such as 1, 5");
  const oninput = () => {
    const lists = [terminals, subaddresses].map((input) => addresses(input.value));
    complaint.hidden = lists.every(Boolean);
    const channels = channel.value ? [Number(channel.value)] : [];
    if (complaint.hidden) onChange({ channels, terminals: lists[0], subaddresses: lists[1], bus: bus.value || null, show: show.value });
  };
  const controls = { Channel: channel, Terminal: terminals, Subaddress: subaddresses, Bus: bus, Show: show };
  const labels = Object.entries(controls).map(([name, control]) => el("label", {}, el("span", { class: "dim" }, name), control));
  const offer = (channels) => {
    if (channels.length === channel.length - 1) return;
    const chosen = channel.value;
    channel.replaceChildren(option("", "all"), ...channels.map(({ number, name }) => option(number, `${number} ${name ?? ""}`)));
    channel.value = chosen;
  };
  return { element: el("div", { class: "row filters", oninput }, labels, complaint), offer };
}

/** What the user must know of a run's capture or of a file, as [tone, text]. */
function remarks({ capture, file, channels, counts }) {
  const lines = [];
  if (capture?.hit) {
    const hidden = capture.hit.row === null ? " The filter hides that message." : "";
    lines.push(["bad", `Triggered by an error at ${capture.hit.time.toFixed(7)} s. The monitor is frozen; the run is not.${hidden}`]);
  } else if (capture?.is_frozen) lines.push(["warn", "The monitor is frozen; the run is not."]);
  if (capture?.not_shown) {
    const faulty = `${formatCount(capture.errors_not_shown)} of them faulty`;
    lines.push(["warn", `${counted(capture.not_shown, "message")} not shown, ${faulty}: they came too fast, or while frozen.`]);
  }
  if (capture?.unwatched) {
    const remedy = "Lower the speed to see every message, or arm the trigger to catch the next error.";
    lines.push(["warn", `Too fast to watch whole: the rows and counts leave out ${counted(capture.unwatched, "stretch", "stretches")} of the run, perhaps the latest, and any errors there. ${remedy}`]);
  }
  if (capture && !channels.length) lines.push(["", "This bench has no bus."]);
  if (file && !file.is_complete) lines.push(["", `Indexing: ${Math.floor((100 * file.read_bytes) / file.bytes)}% of the file can be scrolled to.`]);
  if (file?.is_complete && !counts.messages) lines.push(["", "The file holds no 1553 message."]);
  for (const damage of file?.damage ?? []) lines.push(["bad", `Damaged: ${damage}`]);
  if (file?.further_damage) lines.push(["bad", `Damaged in ${counted(file.further_damage, "more place")}`]);
  return lines;
}

function mount(section) {
  const isLive = bench.mode === "run";
  let [filter, capture, shownHit, shownRemarks, timer, visit] = [{}, {}, null, "", 0, null];

  const detail = el("aside", { class: "panel detail", "aria-label": "Message" });
  const table = messageTable({
    isLive,
    onSelect: (row) => showDetail(detail, row),
    onFollow: (follows) => follow.setAttribute("aria-pressed", follows),
  });
  const chart = timeline((row) => table.goTo(row));
  const filters = filterBar((chosen) => {
    [filter, shownHit] = [chosen, null];
    table.setFilter(filter);
    if (capture.is_armed) order(false, true);
  });

  async function order(freeze, arm) {
    const { channels, terminals, subaddresses, bus } = filter;
    try {
      await api("bus_capture", { freeze, trigger: arm ? { channels, terminals, subaddresses, bus } : null });
      capture = { is_frozen: freeze, is_armed: arm };
      if (!freeze) table.follow();
    } catch (error) {
      notify(`The monitor did not change: ${error.message}`, "bad");
    }
  }
  const toggle = (text, title, onclick) => el("button", { title, onclick, "aria-pressed": false }, text);
  const follow = toggle("Follow", "Keep the latest message in view (End)", () => table.follow());
  const freeze = toggle("Freeze", "Stop taking messages; the run goes on", () => order(!capture.is_frozen, false));
  const trigger = toggle("Trigger on error", "Freeze at the next error that the filter lets through", () => order(false, !capture.is_armed));
  const totals = el("span", { class: "mono dim totals" });
  const notes = el("div", { class: "remarks" });
  follow.setAttribute("aria-pressed", isLive);
  showDetail(detail, null);
  section.classList.add("monitor");
  section.append(
    el("div", { class: "row" }, filters.element, isLive && [follow, freeze, trigger]),
    el("div", { class: "panel load" }, el("div", { class: "row" }, chart.caption, totals), chart.element),
    notes,
    el("div", { class: "messages" }, table.element, detail),
  );

  function showRemarks(lines) {
    if (JSON.stringify(lines) === shownRemarks) return;
    shownRemarks = JSON.stringify(lines);
    notes.replaceChildren(...lines.map(([tone, text]) => el("div", { class: tone }, text)));
  }

  function showSurvey(survey) {
    const { messages, errors, bus_b, retries } = survey.counts;
    const parts = [counted(messages, "message"), counted(errors, "error"), counted(retries, "retry", "retries"), `${formatCount(bus_b)} on bus B`];
    setText(totals, parts.join(" · "));
    filters.offer(survey.channels);
    chart.draw(survey.timeline, table.times());
    showRemarks(remarks(survey));
    capture = survey.capture ?? {};
    freeze.setAttribute("aria-pressed", Boolean(capture.is_frozen));
    trigger.setAttribute("aria-pressed", Boolean(capture.is_armed));
    const hit = capture.hit?.row ?? null;
    if (hit !== null && hit !== shownHit) table.goTo(hit);
    shownHit = hit;
  }

  async function poll(own) {
    const asked = filter;
    // The banner reports a lost link, and the table a refusal.
    const survey = await api("bus_survey", { filter }).catch(() => null);
    if (own !== visit) return;
    timer = setTimeout(poll, SURVEY_MS, own);
    if (survey && asked === filter) {
      showSurvey(survey);
      table.setGrowing(!survey.file?.is_complete);
    }
  }

  return {
    show() {
      table.show();
      poll((visit = {}));
    },
    hide() {
      visit = null;
      clearTimeout(timer);
      table.hide();
    },
  };
}

export default { id: "monitor", title: "Bus monitor", css: "monitor.css", mount };
