// The figures of the chosen threads, in the chosen kind of time.
import { events, group, profile, rows } from "viewer/data.js";
import { margin } from "viewer/samples.js";
import { state, watch } from "viewer/state.js";

/**
 * @typedef {object} Totals
 * @property {number} calls
 * @property {number} exclusive
 * @property {number} inclusive
 * @property {number} exclusiveOffCpu Part of the wall time, and apart from the CPU time.
 * @property {number} inclusiveOffCpu
 *
 * @typedef {object} Neighbour
 * @property {number} other
 * @property {number} calls
 * @property {boolean} exact
 * @property {number} time Inclusive, as are the next two.
 * @property {number} offCpu
 * @property {number[]} counts By event.
 */

const EDGE_WIDTH = 6 + events.length;

/** @type {Readonly<Totals>} */
export const NOTHING = {
  calls: 0,
  exclusive: 0,
  inclusive: 0,
  exclusiveOffCpu: 0,
  inclusiveOffCpu: 0,
};

/** @param {number} path */
export const pathParent = (path) => profile.paths[2 * path];
/** @param {number} path */
export const pathFunction = (path) => profile.paths[2 * path + 1];

/**
 * @param {number} wall
 * @param {number} offCpu
 */
const chosenTime = (wall, offCpu) => (state.cpuTime ? Math.max(0, wall - offCpu) : wall);

/**
 * The margin of a function's time, on any edge or path; 0 if it was measured or is near enough.
 * @param {number} id
 * @param {"exclusive" | "inclusive"} kind
 * @param {number} ns In the chosen kind of time.
 * @param {number} offCpu
 */
export function marginOf(id, kind, ns, offCpu) {
  const sampled = profile.functions[id]?.[`${kind}_sampled`];
  return sampled ? margin(ns, state.cpuTime ? ns : ns - offCpu) : 0;
}

/** @param {"functions" | "paths"} table */
function sumThreads(table) {
  /** @type {Map<number, Totals>} */
  const sums = new Map();
  for (const index of state.threads) {
    for (const row of rows(profile.threads[index][table], 6)) {
      const [id, calls, exclusive, inclusive, exclusiveOffCpu, inclusiveOffCpu] = row;
      let sum = sums.get(id);
      if (!sum) sums.set(id, (sum = { ...NOTHING }));
      sum.calls += calls;
      sum.exclusive += chosenTime(exclusive, exclusiveOffCpu);
      sum.inclusive += chosenTime(inclusive, inclusiveOffCpu);
      sum.exclusiveOffCpu += exclusiveOffCpu;
      sum.inclusiveOffCpu += inclusiveOffCpu;
    }
  }
  return sums;
}

/**
 * @param {number[][]} tables By thread, rows of: id, exclusive, inclusive.
 * @param {number} length Of the ids.
 */
export function sumAmounts(tables, length) {
  const sums = Array.from({ length }, () => ({ exclusive: 0, inclusive: 0 }));
  for (const index of state.threads) {
    for (const [id, exclusive, inclusive] of rows(tables[index], 3)) {
      sums[id].exclusive += exclusive;
      sums[id].inclusive += inclusive;
    }
  }
  return sums;
}

/**
 * As account_overhead() in the model has it, for the chosen threads.
 * @param {{time: number, offCpu: number}} whole
 */
function slowdownOf({ time, offCpu }) {
  const LEAST_WORK_NS = 1e6;
  const ours = state.threads.reduce((sum, at) => sum + profile.threads[at].overhead_cpu_ns, 0);
  const wall = time + (state.cpuTime ? offCpu : 0) - (profile.raw ? ours : 0);
  const work = Math.max(wall - offCpu, Math.min(wall, LEAST_WORK_NS));
  return work > 0 ? 1 + ours / work : 1;
}

function measure() {
  const functions = sumThreads("functions");
  const whole = { calls: 0, time: 0, offCpu: 0 };
  for (const totals of functions.values()) {
    whole.calls += totals.calls;
    whole.time += totals.exclusive;
    whole.offCpu += totals.exclusiveOffCpu;
  }
  const filtered = state.threads.length < profile.threads.length;
  const metrics = profile.metrics.map(({ threads }) => sumAmounts(threads, profile.functions.length));
  const slowdown = filtered ? slowdownOf(whole) : profile.slowdown;
  return { slowdown, functions, paths: sumThreads("paths"), metrics, whole, filtered };
}

/**
 * Views import this module before they watch the state, so it is current when they react.
 * @type {ReturnType<typeof measure>}
 */
export let scope;
watch(["threads", "cpuTime"], () => (scope = measure()));

/** The chosen threads' paths, by the path that calls them. */
export const pathChildren = () => group(scope.paths.keys(), pathParent);

/**
 * By edge: the calls, inclusive time, time off the CPU and events of some threads.
 * @param {Iterable<number>} threads
 */
function sumEdges(threads) {
  /** @type {Map<number, number[]>} */
  const sums = new Map();
  for (const index of threads) {
    for (const [edge, ...figures] of rows(profile.threads[index].edges ?? [], 4 + events.length)) {
      const sum = sums.get(edge);
      sums.set(edge, sum?.map((figure, at) => figure + figures[at]) ?? figures);
    }
  }
  return sums;
}

/** Threads know only the calls that have a path, which past --max-paths is not all of them. */
const edgesWithPaths = sumEdges(profile.threads.keys());

/** The rows of profile.edges, for only the chosen threads. */
function* chosenEdges() {
  for (const [edge, [calls, wall, offCpu, ...counts]] of sumEdges(state.threads)) {
    const start = EDGE_WIDTH * edge;
    const [caller, callee, allCalls, , , exact] = profile.edges.slice(start, start + EDGE_WIDTH);
    const known = edgesWithPaths.get(edge)?.[0] === allCalls;
    yield [caller, callee, calls, wall, offCpu, known ? exact : 0, ...counts];
  }
}

/**
 * By line: the calls that a function makes there.
 * @param {number} id
 */
export function callSites(id) {
  /** @type {Map<number, {calls: number, time: number}>} */
  const lines = new Map();
  for (const index of state.threads) {
    for (const [caller, line, calls, wall, offCpu] of rows(profile.threads[index].sites, 5)) {
      if (caller !== id) continue;
      const sum = lines.get(line) ?? { calls: 0, time: 0 };
      lines.set(line, { calls: sum.calls + calls, time: sum.time + chosenTime(wall, offCpu) });
    }
  }
  return lines;
}

/** @param {number} id */
export function neighbours(id) {
  /** @type {{callers: Neighbour[], callees: Neighbour[]}} */
  const found = { callers: [], callees: [] };
  const edges = scope.filtered ? chosenEdges() : rows(profile.edges, EDGE_WIDTH);
  for (const [caller, callee, calls, wall, offCpu, exact, ...counts] of edges) {
    if (caller !== id && callee !== id) continue;
    const edge = { calls, time: chosenTime(wall, offCpu), offCpu, exact: exact === 1, counts };
    if (callee === id) found.callers.push({ other: caller, ...edge });
    if (caller === id) found.callees.push({ other: callee, ...edge });
  }
  return found;
}
