// The two flame graphs of time or an event: top-down and inverted.
import { profile } from "viewer/data.js";
import { FlameGraph } from "viewer/flame.js";
import { count, counted, share } from "viewer/format.js";
import { invertedTree, topDownTree } from "viewer/frames.js";
import { NOTHING, pathFunction, pathParent } from "viewer/scope.js";
import { search } from "viewer/search.js";
import { watch } from "viewer/state.js";
import { weigh } from "viewer/weight.js";

/** @typedef {import("viewer/weight.js").Weighing} Weighing */

/**
 * The weight on the page's paths under any of these functions, counting each stretch once.
 * @param {Map<number, unknown>} functions
 * @param {Weighing} weighing
 */
function weightUnder(functions, { paths }) {
  const inside = new Uint8Array(profile.paths.length / 2);
  let weight = 0;
  for (let path = 1; path < inside.length; path++) {
    inside[path] = inside[pathParent(path)];
    if (inside[path] || !functions.has(pathFunction(path))) continue;
    inside[path] = 1;
    weight += paths.get(path)?.inclusive ?? 0;
  }
  return weight;
}

/**
 * Where paths were folded, the functions' own totals may tell more than the paths that are left.
 * @param {Map<number, unknown>} functions
 * @param {Weighing} weighing
 */
function shareFound(functions, weighing) {
  let [own, longest, most] = [0, 0, 0];
  for (const id of functions.keys()) {
    const { exclusive, inclusive } = weighing.functions.get(id) ?? NOTHING;
    own += exclusive;
    longest = Math.max(longest, inclusive);
    most += inclusive;
  }
  const { total } = weighing;
  const least = share(Math.max(weightUnder(functions, weighing), own, longest), total);
  const certain = !profile.folded_paths || least === share(Math.min(most, total), total);
  return certain ? least : `at least ${least}`;
}

/** @param {Weighing} weighing */
function remark(weighing) {
  const { matches, error } = search;
  if (error) return "not a valid pattern";
  if (matches) {
    const found = counted(matches.size, "function");
    return `${found} found, ${shareFound(matches, weighing)} of the ${weighing.title}`;
  }
  return profile.folded_paths ? `${count(profile.folded_paths)} paths folded` : "";
}

/**
 * @param {(weighing: Weighing) => import("viewer/frames.js").Frame} makeTree
 * @param {number} homeDepth
 * @returns {(panel: HTMLElement) => void}
 */
const flameView = (makeTree, homeDepth) => (panel) => {
  const graph = new FlameGraph(panel, homeDepth);
  /** @type {Weighing} */
  let weighing;
  watch(["threads", "cpuTime", "weight"], () => {
    weighing = weigh();
    graph.show(makeTree(weighing), weighing);
  });
  watch(["threads", "cpuTime", "weight", "query"], () => graph.remark(remark(weighing)));
};

export const showTopDown = flameView(topDownTree, Infinity);
export const showInverted = flameView(invertedTree, 1);
