// What the views weigh by: time, or an event of --counters.
import { events, profile } from "viewer/data.js";
import { duration, inUnit } from "viewer/format.js";
import { scope, sumAmounts } from "viewer/scope.js";
import { state } from "viewer/state.js";

/**
 * @typedef {object} Weighing
 * @property {string} title
 * @property {boolean} timed It is the time, so margins and the probes' cost apply.
 * @property {(weight: number) => string} format
 * @property {number} total
 * @property {number} offCpu Part of the total, unless that is CPU time.
 * @property {Map<number, import("viewer/scope.js").Totals>} functions
 * @property {Map<number, import("viewer/scope.js").Totals>} paths
 */

/** An index into the events; -1 for time. */
export const chosenEvent = () => events.findIndex(({ event }) => event === state.weight);

/**
 * @param {Map<number, import("viewer/scope.js").Totals>} times
 * @param {{exclusive: number, inclusive: number}[]} amounts
 */
function inPlaceOfTimes(times, amounts) {
  const onCpu = { exclusiveOffCpu: 0, inclusiveOffCpu: 0 };
  return new Map([...times].map(([id, { calls }]) => [id, { calls, ...amounts[id], ...onCpu }]));
}

/**
 * The chosen threads' figures, in the chosen weight.
 * @returns {Weighing}
 */
export function weigh() {
  const index = chosenEvent();
  const { functions, paths, whole } = scope;
  if (index < 0) {
    const { time: total, offCpu } = whole;
    return { title: "time", timed: true, format: duration, total, offCpu, functions, paths };
  }
  const { title, unit, paths: byThread = [] } = events[index];
  return {
    title,
    timed: false,
    format: inUnit[unit],
    total: scope.metrics[index].reduce((sum, { exclusive }) => sum + exclusive, 0),
    offCpu: 0,
    functions: inPlaceOfTimes(functions, scope.metrics[index]),
    paths: inPlaceOfTimes(paths, sumAmounts(byThread, profile.paths.length / 2)),
  };
}
