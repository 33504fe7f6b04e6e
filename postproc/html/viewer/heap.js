// Who allocated: a flame graph and a table, for each measure of the heap.
import { group, rows } from "viewer/data.js";
import { el, figures, fill } from "viewer/dom.js";
import { FlameGraph } from "viewer/flame.js";
import { bytes, count } from "viewer/format.js";
import { Frame } from "viewer/frames.js";
import { functionColumn } from "viewer/names.js";
import { state, update, watch } from "viewer/state.js";
import { figureColumn, Table } from "viewer/table.js";

/**
 * @typedef {object} Heap
 * @property {number[]} paths Rows of: parent, function, then MEASURES with callees. 0 is the root.
 * @property {number[]} functions Rows of: function, then MEASURES without callees.
 */

const MEASURES = [
  { title: "Allocated", format: bytes, none: "Nothing was allocated." },
  { title: "Allocations", format: count, none: "Nothing was allocated." },
  { title: "At the peak", format: bytes, none: "Nothing was allocated." },
  { title: "Never freed", format: bytes, none: "Nothing leaked: every block was freed." },
  { title: "Temporary", format: count, none: "No block was freed straight after it was made." },
];

/** On a small screen the other measures have a column only when they are chosen. */
const ALWAYS_SHOWN = 2;

const measure = () => Math.max(0, MEASURES.findIndex(({ title }) => title === state.measure));

/**
 * @param {number[][]} paths
 * @param {number} column
 */
function heapTree(paths, column) {
  const children = group(paths.keys(), (path) => paths[path][0]);
  /** @type {(parent: Frame | null, path: number) => Frame} */
  const frameOf = (parent, path) =>
    new Frame(parent, paths[path][1], { total: paths[path][2 + column] }, (frame) =>
      (children.get(path) ?? []).map((child) => frameOf(frame, child)),
    );
  return frameOf(null, 0);
}

/** @param {number[][]} functions */
function heapTable(functions) {
  const idOf = (/** @type {number[]} */ row) => row[0];
  const holder = el("div", { class: "page beneath" });
  /** @type {Table<number[]>} */
  let table;
  watch(["measure"], () => {
    /** @type {import("viewer/table.js").Column<number[]>[]} */
    const columns = MEASURES.map(({ title, format }, index) => ({
      ...figureColumn(title, (/** @type {number[]} */ row) => row[1 + index], format),
      style: index < ALWAYS_SHOWN || index === measure() ? "" : "laptop",
    }));
    columns.push(functionColumn("Function", idOf));
    table = new Table(columns, { sort: measure(), functionOf: idOf }).show(functions);
    fill(holder, table.element);
  });
  watch(["selected"], () => table.markSelection());
  return holder;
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
  const menu = el("select", { "aria-label": "Measure of the heap", autocomplete: "off" });
  fill(menu, ...options);
  menu.addEventListener("change", () => update({ measure: menu.selectedIndex ? menu.value : "" }));
  const [drawing, empty] = [el("div", { class: "drawing" }), el("p", { class: "empty" })];
  panel.append(el("div", { class: "controls" }, figures(...totals), menu), drawing, empty);

  const graph = new FlameGraph(drawing);
  watch(["measure"], () => {
    const tree = heapTree(paths, measure());
    menu.selectedIndex = measure();
    drawing.hidden = tree.weights.total === 0;
    empty.hidden = !drawing.hidden;
    fill(empty, MEASURES[measure()].none);
    graph.show(tree, MEASURES[measure()]);
  });
  graph.remark("all threads");
  panel.append(heapTable([...rows(heap.functions, 1 + MEASURES.length)]));
}
