// The trees that flame graphs draw. Children are made when first asked for, since an inverted
// tree is far larger than the part of it that anyone looks at.
import { group, NO_FUNCTION, profile } from "viewer/data.js";
import { NOTHING, pathChildren, pathFunction, pathParent, scope } from "viewer/scope.js";

/** @typedef {import("viewer/weight.js").Weighing} Weighing */

/**
 * @typedef {object} Weights
 * @property {number} total
 * @property {number} [self]
 * @property {number} [offCpu] Part of the total, unless that is CPU time.
 * @property {number} [calls]
 * @property {boolean} [callsEstimated]
 * @property {number} [callsUnder] Its calls and all that they made.
 */

const estimatedPaths = new Set(profile.estimated_paths);

export class Frame {
  /** @type {Frame[] | null} */
  #children = null;
  #expand;

  /**
   * @param {Frame | null} parent
   * @param {number} id Its function.
   * @param {Weights} weights
   * @param {(frame: Frame) => Frame[]} expand
   */
  constructor(parent, id, weights, expand) {
    this.parent = parent;
    this.id = id;
    this.weights = weights;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.#expand = expand;
  }

  /** Those with any weight, heaviest first. */
  get children() {
    this.#children ??= this.#expand(this)
      .filter((child) => child.weights.total > 0)
      .sort((a, b) => b.weights.total - a.weights.total);
    return this.#children;
  }
}

/**
 * The widest frame of a function, at or under `root`.
 * @param {Frame} root
 * @param {number} id
 * @param {number} deepest
 */
export function widestFrame(root, id, deepest) {
  /** @type {Frame | null} */
  let best = null;
  const pending = [root];
  for (let frame; (frame = pending.pop()); ) {
    if (best && frame.weights.total <= best.weights.total) continue;
    if (frame.id === id) best = frame;
    else if (frame.depth < deepest) for (const child of frame.children) pending.push(child);
  }
  return best;
}

/**
 * @param {Weighing} weighing
 * @param {(frame: Frame) => Frame[]} expand
 */
function rootOf({ total, offCpu }, expand) {
  return new Frame(null, NO_FUNCTION, { total, offCpu, calls: scope.whole.calls }, expand);
}

/** @param {Weighing} weighing */
export function topDownTree(weighing) {
  const children = pathChildren();
  const callsUnder = new Float64Array(profile.paths.length / 2);
  for (let path = callsUnder.length - 1; path > 0; path--) {
    callsUnder[path] += scope.paths.get(path)?.calls ?? 0;
    callsUnder[pathParent(path)] += callsUnder[path];
  }
  /** @type {(path: number) => (parent: Frame) => Frame[]} */
  const callees = (path) => (parent) =>
    (children.get(path) ?? []).map((child) => {
      const { inclusive, exclusive, inclusiveOffCpu, calls } = weighing.paths.get(child) ?? NOTHING;
      const times = { total: inclusive, self: exclusive, offCpu: inclusiveOffCpu };
      const callsEstimated = estimatedPaths.has(child);
      const weights = { ...times, calls, callsEstimated, callsUnder: callsUnder[child] };
      return new Frame(parent, pathFunction(child), weights, callees(child));
    });
  return rootOf(weighing, callees(0));
}

/** @typedef {{path: number, own: number, offCpu: number}} Trail Weight on its way to a root. */

/** @type {(trails: Trail[]) => (callee: Frame) => Frame[]} */
const callers = (trails) => (callee) => {
  const raised = trails
    .map((trail) => ({ ...trail, path: pathParent(trail.path) }))
    .filter((trail) => trail.path !== 0);
  return [...group(raised, (trail) => pathFunction(trail.path))].map(([id, own]) => {
    const total = own.reduce((sum, trail) => sum + trail.own, 0);
    const offCpu = own.reduce((sum, trail) => sum + trail.offCpu, 0);
    return new Frame(callee, id, { total, offCpu }, callers(own));
  });
};

/**
 * Its first row comes from the functions' totals, so it is exact even where paths were folded.
 * @param {Weighing} weighing
 */
export function invertedTree(weighing) {
  const trails = [...weighing.paths]
    .filter(([, totals]) => totals.exclusive > 0)
    .map(([path, totals]) => ({ path, own: totals.exclusive, offCpu: totals.exclusiveOffCpu }));
  const byFunction = group(trails, (trail) => pathFunction(trail.path));
  return rootOf(weighing, (root) =>
    [...weighing.functions].map(([id, { exclusive, exclusiveOffCpu, calls }]) => {
      const weights = { total: exclusive, offCpu: exclusiveOffCpu, calls };
      return new Frame(root, id, weights, callers(byFunction.get(id) ?? []));
    }),
  );
}
