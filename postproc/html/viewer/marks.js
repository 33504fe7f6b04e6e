// What the reader must know before trusting a function's figures.
import { NO_FUNCTION, profile } from "viewer/data.js";
import { el } from "viewer/dom.js";

/**
 * @typedef {object} Mark
 * @property {string} tag
 * @property {string} meaning
 * @property {string} [ofMany] Ends a sentence that starts with a number of functions.
 * @property {(func: import("viewer/data.js").Func) => boolean} applies
 */

/** @type {Mark} */
export const DISTORTED = {
  tag: "distorted",
  meaning: "Over all its calls, the measured time was mostly probe cost.",
  ofMany: "are distorted: their measured time was mostly probe cost.",
  applies: (func) => func.distorted,
};

/** @type {Mark[]} */
const MARKS = [
  {
    tag: "zone",
    meaning: "A zone that the source marks, not a function.",
    applies: (func) => func.kind === "zone",
  },
  {
    tag: "folded",
    meaning: "Stands for the call paths past --max-paths.",
    applies: (func) => func.kind === "folded",
  },
  {
    tag: "only counted",
    meaning: "Its calls are exact; its time is in its nearest timed caller.",
    ofMany: "were only counted: their time is in their nearest timed callers.",
    applies: (func) => !func.has_time,
  },
  {
    tag: "partly counted",
    meaning: "Some calls' time is in their callers.",
    applies: (func) => func.has_time && func.untimed_calls > 0 && !profile.sampling,
  },
  DISTORTED,
];

/** @param {number} id */
export const marks = (id) =>
  id === NO_FUNCTION ? [] : MARKS.filter((mark) => mark.applies(profile.functions[id]));

/**
 * What to do about a mark, to follow its meaning.
 * @param {Mark} mark
 */
export function cure(mark) {
  if (mark !== DISTORTED || !profile.cure) return [];
  const { action, command } = profile.cure;
  return [` To cure it, ${action}`, ...(command ? [": ", el("code", {}, command)] : ["."])];
}

const [NEARLY_ALL, FEWEST_FUNCTIONS] = [0.75, 8];
const called = new Set(profile.threads.flatMap((t) => t.functions.filter((_, at) => at % 6 === 0)));

/** The marks that nearly every function has, which the summary gives in place of each row. */
export const commonMarks = MARKS.filter((mark) => mark.ofMany).map((mark) => {
  const count = [...called].filter((id) => mark.applies(profile.functions[id])).length;
  return { mark, count, of: called.size };
}).filter(({ count, of }) => of >= FEWEST_FUNCTIONS && count >= NEARLY_ALL * of);
