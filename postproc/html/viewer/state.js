// What the reader has chosen. Views watch it, which is all that links them.
import { profile } from "viewer/data.js";
import { threadsOf } from "viewer/threads.js";

export const state = {
  /** The selected function. */
  selected: profile.selected,
  /** One of the choices in threads.js. */
  threads: threadsOf("all"),
  cpuTime: profile.cpu_time,
  /** What the views weigh by: "time", or an event of --counters. */
  weight: profile.weight,
  /** What is in the search box. */
  query: "",
  /** The open tab's title; empty for the first. */
  tab: "",
  /** The title of the heap's measure; empty for the first. */
  measure: "",
  /** Where the open tab's graph is zoomed to, in words of its own. */
  zoom: "",
  dark: matchMedia("(prefers-color-scheme: dark)").matches,
};

/** @type {{keys: string[], react: () => void}[]} */
const watchers = [];

/**
 * Calls `react` now, and after any of these parts of the state changes.
 * @param {(keyof typeof state)[]} keys
 * @param {() => void} react
 */
export function watch(keys, react) {
  watchers.push({ keys, react });
  react();
}

/** @param {Partial<typeof state>} change */
export function update(change) {
  Object.assign(state, change);
  for (const { keys, react } of watchers) if (keys.some((key) => key in change)) react();
}
