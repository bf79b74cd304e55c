// Starts the page: the tabs, the theme, and for a run the control bar and the log.

import { bench, connect, el, follow, notify } from "./core.js";
import { bindKey, showKeys } from "./keys.js";

// The files of each mode's views, in the order of their tabs.
const VIEWS = {
  run: ["./overview.js", "./topology.js", "./shop.js", "./monitor.js"],
  joining: ["./joining.js"],
  recording: ["./monitor.js"],
  campaign: ["./campaign.js"],
};

const byId = (id) => document.getElementById(id);
const tabs = [];
let current = null;

function select(tab) {
  if (tab === current) return;
  current?.mounted?.hide();
  current = tab;
  for (const other of tabs) {
    other.section.hidden = other !== tab;
    other.button.setAttribute("aria-selected", other === tab);
    other.button.tabIndex = other === tab ? 0 : -1;
  }
  sessionStorage.setItem("view", tab.view.id);
  tab.mounted ??= tab.view.mount(tab.section);
  tab.mounted.show();
}

function addTab(view) {
  const index = tabs.length;
  const onkeydown = (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move) return;
    const next = tabs.at((index + move) % tabs.length);
    select(next);
    next.button.focus();
  };
  const id = `view-${view.id}`;
  const button = el("button", { role: "tab", "aria-controls": id, onclick: () => select(tab), onkeydown }, view.title);
  const section = el("section", { id, role: "tabpanel", "aria-label": view.title, hidden: true });
  const tab = { view, button, section };
  tabs.push(tab);
  byId("tabs").append(button);
  byId("views").append(section);
  bindKey(String(index + 1), view.title, () => select(tab));
}

/** Loads a view with its style sheet, so that it can measure itself when it is mounted. */
async function loadView(file) {
  try {
    const view = (await import(file)).default;
    if (view.css) {
      await new Promise((done) => document.head.append(el("link", { rel: "stylesheet", href: view.css, onload: done, onerror: done })));
    }
    return view;
  } catch (error) {
    notify(`A view did not load: ${error.message}`, "bad");
    return null;
  }
}

function setUpTheme() {
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  const system = () => (systemDark.matches ? "dark" : "light");
  const apply = () => {
    document.documentElement.dataset.theme = localStorage.getItem("theme") ?? system();
    document.dispatchEvent(new Event("theme"));
  };
  const toggle = () => {
    const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    // Switching back to the system's theme follows the system again.
    if (other === system()) localStorage.removeItem("theme");
    else localStorage.setItem("theme", other);
    apply();
  };
  systemDark.addEventListener("change", apply);
  byId("theme").addEventListener("click", toggle);
  bindKey("t", "Light or dark", toggle);
  apply();
}

setUpTheme();
byId("keys").addEventListener("click", showKeys);
bindKey("?", "These keys", showKeys);
// Another token in the address means another bench.
addEventListener("hashchange", () => location.reload());

await connect();
byId("title").textContent = bench.title;
document.title = `${bench.armed ? "⚠ ARMED · " : ""}${bench.title} · flatsat`;
document.body.classList.toggle("armed", Boolean(bench.armed));
byId("armed").hidden = !bench.armed;

const loading = Promise.all(VIEWS[bench.mode].map(loadView));
if (bench.mode === "run") {
  const [{ mountControls }, { mountLog }] = await Promise.all([import("./controls.js"), import("./log.js")]);
  mountControls(byId("controls"));
  mountLog(byId("log"));
  if (bench.culprit) (await import("./campaign-culprit.js")).mountCulprit(byId("controls"));
}
follow();
(await loading).filter(Boolean).forEach(addTab);
if (tabs.length) select(tabs.find((tab) => tab.view.id === sessionStorage.getItem("view")) ?? tabs[0]);
