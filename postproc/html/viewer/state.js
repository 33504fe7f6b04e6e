// What the reader has chosen. Views watch it, which is all that links them.
import { profile } from "viewer/data.js";

export const state = {
  /** The selected function. */
  selected: profile.selected,
  /** Indices into profile.threads. */
  threads: profile.threads.map((_, index) => index),
  cpuTime: profile.cpu_time,
  /** @type {Set<number> | null} The functions that the search found; null without a search. */
  matches: null,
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
