// The controls in the page's header.
import { events, profile } from "viewer/data.js";
import { byId, el, fill } from "viewer/dom.js";
import { state, update, watch } from "viewer/state.js";
import { focusView } from "viewer/tabs.js";
import { keyOf, threadChoices, threadsOf } from "viewer/threads.js";
import { chosenEvent } from "viewer/weight.js";

function connectSearch() {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  watch(["query"], () => (input.value = state.query));
  input.addEventListener("input", () => update({ query: input.value }));
  input.addEventListener("keydown", (event) => {
    const first = byId("functions").querySelector("tbody tr, .elsewhere:not([hidden])");
    if (event.isComposing) return;
    if (event.key === "Enter" && first instanceof HTMLElement) first.click();
    else if (event.key === "Escape") update({ query: "" });
    else return;
    event.preventDefault();
    focusView();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
}

function connectThreads() {
  const menu = /** @type {HTMLSelectElement} */ (byId("threads"));
  fill(menu, ...threadChoices.map(({ key, label }) => el("option", { value: key }, label)));
  watch(["threads"], () => (menu.value = keyOf(state.threads)));
  menu.addEventListener("change", () => update({ threads: threadsOf(menu.value) }));
}

function connectWeight() {
  const menu = /** @type {HTMLSelectElement} */ (byId("weight"));
  const options = events.map(({ event = "", title }) => el("option", { value: event }, title));
  fill(menu, el("option", { value: "time" }, "Time"), ...options);
  menu.hidden = events.length === 0;
  watch(["weight"], () => (menu.selectedIndex = 1 + chosenEvent()));
  menu.addEventListener("change", () => update({ weight: menu.value }));
}

function connectClock() {
  const menu = /** @type {HTMLSelectElement} */ (byId("clock"));
  watch(["cpuTime"], () => (menu.value = state.cpuTime ? "cpu" : "wall"));
  menu.addEventListener("change", () => update({ cpuTime: menu.value === "cpu" }));
}

function connectTheme() {
  const toggle = byId("theme");
  toggle.addEventListener("click", () => update({ dark: !state.dark }));
  const preference = matchMedia("(prefers-color-scheme: dark)");
  preference.addEventListener("change", () => update({ dark: preference.matches }));
  watch(["dark"], () => {
    document.documentElement.dataset.theme = state.dark ? "dark" : "light";
    fill(toggle, state.dark ? "Light" : "Dark");
  });
}

export function showToolbar() {
  const command = profile.processes[0]?.command ?? profile.path;
  document.title = `${command} – instprof`;
  fill(byId("command"), command);
  byId("command").title = command;
  connectSearch();
  connectThreads();
  connectWeight();
  connectClock();
  connectTheme();
}
