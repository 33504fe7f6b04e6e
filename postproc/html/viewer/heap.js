// Who allocated: a flame graph and a table, for each measure of the heap.
import { group, rows } from "viewer/data.js";
import { el, figures } from "viewer/dom.js";
import { FlameGraph } from "viewer/flame.js";
import { bytes, count } from "viewer/format.js";
import { Frame } from "viewer/frames.js";
import { functionColumn } from "viewer/names.js";
import { watch } from "viewer/state.js";
import { figureColumn, Table } from "viewer/table.js";

/**
 * @typedef {object} Heap
 * @property {number[]} paths Rows of: parent, function, then MEASURES with callees. 0 is the root.
 * @property {number[]} functions Rows of: function, then MEASURES without callees.
 */

const MEASURES = [
  { title: "Allocated", format: bytes },
  { title: "Allocations", format: count },
  { title: "At the peak", format: bytes },
  { title: "Never freed", format: bytes },
];

/**
 * @param {number[][]} paths
 * @param {number} measure
 */
function heapTree(paths, measure) {
  const children = group(paths.keys(), (path) => paths[path][0]);
  /** @type {(parent: Frame | null, path: number) => Frame} */
  const frameOf = (parent, path) =>
    new Frame(parent, paths[path][1], { total: paths[path][2 + measure] }, (frame) =>
      (children.get(path) ?? []).map((child) => frameOf(frame, child)),
    );
  return frameOf(null, 0);
}

/** @param {number[][]} functions */
function heapTable(functions) {
  const idOf = (/** @type {number[]} */ row) => row[0];
  const columns = MEASURES.map(({ title, format }, index) =>
    figureColumn(title, (/** @type {number[]} */ row) => row[1 + index], format),
  );
  columns.push(functionColumn("Function", idOf));
  const table = new Table(columns, { sort: 0, functionOf: idOf }).show(functions);
  watch(["selected"], () => table.markSelection());
  return el("div", { class: "page beneath" }, table.element);
}

/**
 * @param {HTMLElement} panel
 * @param {Heap} heap
 */
export function showHeap(panel, heap) {
  const paths = [...rows(heap.paths, 2 + MEASURES.length)];
  /** @type {[string, string][]} */
  const totals = MEASURES.map(({ title, format }, index) => [title, format(paths[0][2 + index])]);
  const options = MEASURES.map(({ title }) => el("option", {}, title));
  const menu = el("select", { "aria-label": "Measure of the heap" }, ...options);
  panel.append(el("div", { class: "controls" }, figures(...totals), menu));

  const graph = new FlameGraph(panel, (weight) => MEASURES[menu.selectedIndex].format(weight));
  const show = () => graph.show(heapTree(paths, menu.selectedIndex));
  menu.addEventListener("change", show);
  show();
  graph.remark("all threads");
  panel.append(heapTable([...rows(heap.functions, 1 + MEASURES.length)]));
}
