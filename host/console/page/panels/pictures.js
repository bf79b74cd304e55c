// Pictures that fill as they arrive. The server sends only the bytes that the page lacks.

import { bench, el, formatCount, setText } from "../core.js";
import { bar, panel, poller } from "./parts.js";

const REST_MS = 60;

function picture({ pixels }, number) {
  const canvas = el("canvas", { role: "img", "aria-label": `Picture ${pixels}`, width: 1, height: 1 });
  const context = canvas.getContext("2d");
  const note = el("p", {}, "No picture yet");
  const [meter, setShare] = bar(`Arrived of ${pixels}`);
  const [size, amount] = [el("span", { class: "dim" }), el("span", { role: "status", "aria-live": "off" })];
  let [image, has, check] = [null, 0, 0];

  const draw = (from, bytes) => {
    for (let at = from; at < has; at++) {
      const pixel = 4 * Math.floor(at / 3);
      image.data[pixel + (at % 3)] = bytes.charCodeAt(at - from);
      image.data[pixel + 3] = 255;
    }
    const top = Math.floor(from / (3 * image.width));
    context.putImageData(image, 0, 0, 0, top, image.width, Math.ceil(has / (3 * image.width)) - top);
  };
  const take = (news) => {
    const { width, height, from } = news;
    const [bytes, total] = [atob(news.bytes), 3 * width * height];
    if (from > 0 && (image.width !== width || image.height !== height)) return void ([has, check] = [0, 0]);
    if (total > 0 && from === 0 && (has > 0 || bytes)) {
      Object.assign(canvas, { width, height });
      image = context.createImageData(width, height);
    }
    [has, check] = [from + bytes.length, news.check];
    if (bytes) draw(from, bytes);
    canvas.hidden = has === 0;
    setText(note, has ? "" : "No picture yet");
    setText(size, total ? `${width} × ${height}` : "");
    setText(amount, !total ? "" : has === total ? `✓ All ${formatCount(total)} bytes` : `${formatCount(has)} of ${formatCount(total)} bytes`);
    setShare(total ? has / total : 0);
  };
  const refused = (cause) => {
    canvas.hidden = true;
    setText(note, `✕ ${cause}`);
  };

  const element = panel("picture", pixels, el("div", { class: "screen" }, canvas, note), el("div", { class: "caption mono" }, size, meter, amount));
  const poll = poller("panel_picture", REST_MS, () => ({ number, has, check }), take, refused);
  // Unlike the fields, it cannot be read once more after the end.
  const update = ({ takes_commands }) => (takes_commands ? poll() : setText(size, "As last read, before the end"));
  return { element, place: "stage", update };
}

export default () => (bench.layout.pictures ?? []).map(picture);
