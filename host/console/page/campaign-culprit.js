// In a run that a campaign has opened: what went wrong in it, and the way there.

import { bench, command, el, formatValue, setText, watch } from "./core.js";
import { bindKey } from "./keys.js";

const SHOWN_FIELDS = 6;
/** The way to the failure is gone in this many steps, so that the plots show it. */
const STEPS = 40;

export function mountCulprit(controls) {
  const { run, property, description, time, fields } = bench.culprit;
  const isTimed = time !== null;
  const button = el("button", { class: "primary", title: "Run to the instant of failure (F)", disabled: true, hidden: !isTimed }, "Run to failure");
  let [now, onFrame] = [0, () => {}];
  button.addEventListener("click", async () => {
    button.ariaBusy = button.disabled = true;
    const step = (time - now) / STEPS;
    for (let left = STEPS - 1; left >= 0; left--) {
      const value = time - left * step;
      if (value < now) continue;
      const answer = await command({ do: "until", value });
      const frame = await new Promise((resolve) => (onFrame = resolve));
      // Another command has taken over, or the run has ended.
      if (!(answer?.time > value) || (frame.state === "running" && frame.time > answer.time)) break;
    }
    button.ariaBusy = false;
  });
  if (isTimed) bindKey("f", "Run to the failure", () => button.click());
  const what = property === null ? "crashed" : `violates ${property}${isTimed ? ` at ${time} s` : ""}`;
  const [paths, values] = [fields.slice(0, SHOWN_FIELDS), el("span", { class: "mono" })];
  const words = el("span", { class: "mono dim" }, description);
  document.head.append(el("link", { rel: "stylesheet", href: "campaign.css" }));
  controls.append(el("div", { class: "row campaign-culprit" }, el("span", { class: "badge bad" }, `Run ${run} ${what}`), words, values, button));
  document.title = `Run ${run} · ${document.title}`;
  document.addEventListener("link", () => (button.disabled = true));
  watch(
    () => paths,
    (frame) => {
      now = frame.time;
      onFrame(frame);
      button.disabled = button.ariaBusy === "true" || frame.state === "ended" || frame.time > time;
      setText(values, paths.map((path) => `${path} = ${formatValue(frame.values[path])}`).join(" · "));
    },
  );
}
