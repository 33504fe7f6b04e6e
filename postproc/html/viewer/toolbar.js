// The controls in the page's header.
import { group, processLabel, profile, threadLabel } from "viewer/data.js";
import { byId, el, fill } from "viewer/dom.js";
import { state, update, watch } from "viewer/state.js";

/**
 * Plain text, since C++ names are full of what patterns treat specially; /.../ is a pattern.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
function matcher(query) {
  const source = /^\/(.+)\/$/.exec(query)?.[1];
  if (!source) return (text) => text.toLowerCase().includes(query.toLowerCase());
  try {
    const pattern = new RegExp(source, "i");
    return (text) => pattern.test(text);
  } catch {
    return () => false;
  }
}

/** @param {string} query */
function search(query) {
  if (!query) return null;
  const test = matcher(query);
  const found = [...profile.functions.entries()].filter(
    ([, { label, signature }]) => test(label) || test(signature),
  );
  return new Set(found.map(([id]) => id));
}

function connectSearch() {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => update({ matches: search(input.value.trim()) }));
  input.addEventListener("keydown", (event) => {
    const first = byId("functions").querySelector("tbody tr");
    if (event.key === "Enter" && first instanceof HTMLElement) first.click();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
}

function connectThreads() {
  const all = state.threads;
  const choices = [{ label: "All threads", threads: all }];
  const byProcess = group(all, (index) => profile.threads[index].process ?? -1);
  for (const [id, threads] of byProcess) {
    if (id >= 0 && byProcess.size > 1 && threads.length > 1) {
      choices.push({ label: `All of ${processLabel(profile.processes[id])}`, threads });
    }
    for (const index of threads) {
      choices.push({ label: threadLabel(profile.threads[index]), threads: [index] });
    }
  }
  const menu = /** @type {HTMLSelectElement} */ (byId("threads"));
  fill(menu, ...choices.map(({ label }) => el("option", {}, label)));
  menu.addEventListener("change", () => update({ threads: choices[menu.selectedIndex].threads }));
}

function connectClock() {
  const menu = /** @type {HTMLSelectElement} */ (byId("clock"));
  menu.value = state.cpuTime ? "cpu" : "wall";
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
  connectClock();
  connectTheme();
}
