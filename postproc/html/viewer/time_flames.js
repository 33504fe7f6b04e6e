// The two flame graphs of time: top-down and inverted.
import { profile } from "viewer/data.js";
import { FlameGraph } from "viewer/flame.js";
import { count, counted, duration, share } from "viewer/format.js";
import { invertedTree, topDownTree } from "viewer/frames.js";
import { pathFunction, pathParent, scope } from "viewer/scope.js";
import { state, watch } from "viewer/state.js";

/**
 * The time under any of these functions, counting each stretch once.
 * @param {Set<number>} functions
 */
function timeUnder(functions) {
  const inside = new Uint8Array(profile.paths.length / 2);
  let time = 0;
  for (let path = 1; path < inside.length; path++) {
    inside[path] = inside[pathParent(path)];
    if (inside[path] || !functions.has(pathFunction(path))) continue;
    inside[path] = 1;
    time += scope.paths.get(path)?.inclusive ?? 0;
  }
  return time;
}

function remark() {
  if (state.matches) {
    const found = counted(state.matches.size, "function");
    return `${found} found, ${share(timeUnder(state.matches), scope.whole.time)} of the time`;
  }
  return profile.folded_paths ? `${count(profile.folded_paths)} paths folded` : "";
}

/**
 * @param {() => import("viewer/frames.js").Frame} makeTree
 * @returns {(panel: HTMLElement) => void}
 */
const flameView = (makeTree) => (panel) => {
  const graph = new FlameGraph(panel, duration);
  watch(["threads", "cpuTime"], () => graph.show(makeTree()));
  watch(["threads", "cpuTime", "matches"], () => graph.remark(remark()));
};

export const showTopDown = flameView(topDownTree);
export const showInverted = flameView(invertedTree);
