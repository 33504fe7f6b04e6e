// The table of all functions.
import { events, profile } from "viewer/data.js";
import { button, byId, el, fill, meter } from "viewer/dom.js";
import { count, counted, duration, inUnit } from "viewer/format.js";
import { functionColumn } from "viewer/names.js";
import { roughShare } from "viewer/samples.js";
import { marginOf, scope } from "viewer/scope.js";
import { search } from "viewer/search.js";
import { update, watch } from "viewer/state.js";
import { figureColumn, Table, textColumn } from "viewer/table.js";
import { UNPROBED_TAB } from "viewer/unprobed.js";
import { waitsMatter } from "viewer/waiting.js";
import { chosenEvent } from "viewer/weight.js";

/** @typedef {import("viewer/scope.js").Totals & {id: number}} Row */
/** @typedef {import("viewer/table.js").Column<Row>} Column */

/** Laying out more than this to reach the selected row would stall the page. */
const MOST_ROWS_ADDED = 2000;

/**
 * Without samples, a function that was only counted has no times, which is not the same as zero.
 * @param {string} title
 * @param {(row: Row) => number | null} time
 * @param {(ns: number, row: Row) => Node | string} format
 * @returns {Column}
 */
function timeColumn(title, time, format = duration) {
  const known = (/** @type {Row} */ row) => (profile.functions[row.id].has_time ? time(row) : null);
  return {
    title,
    key: (row) => known(row) ?? -1,
    cell(row) {
      const ns = known(row);
      return ns === null ? "–" : format(ns, row);
    },
  };
}

/**
 * @param {import("viewer/data.js").Metric} metric
 * @param {number} index
 * @returns {Column}
 */
function metricColumn({ title, unit }, index) {
  const amount = (/** @type {Row} */ row) => scope.metrics[index][row.id].exclusive;
  return { ...figureColumn(title, amount, inUnit[unit]), style: "tablet" };
}

/**
 * @param {import("viewer/data.js").Ratio} ratio
 * @returns {Column}
 */
function ratioColumn({ title, part, whole, least_whole, is_share }) {
  const rate = (/** @type {Row} */ { id }) => {
    const divisor = scope.metrics[whole][id].exclusive;
    return divisor < least_whole ? -1 : scope.metrics[part][id].exclusive / divisor;
  };
  const format = (/** @type {number} */ value) => {
    if (value < 0) return "–";
    return is_share ? `${(100 * value).toFixed(1)}%` : value.toFixed(2);
  };
  return { ...figureColumn(title, rate, format), style: "tablet" };
}

/** @type {(ns: number, row: Row) => Node} */
function shareMeter(ns, row) {
  const margin = marginOf(row.id, "exclusive", ns, row.exclusiveOffCpu);
  return meter(roughShare(ns, margin, scope.whole.time), ns / scope.whole.time);
}

/**
 * A call that began before a fork or before --from has time here, but is not counted.
 * @param {Row} row
 */
function mean({ id, calls, inclusive }) {
  // Without samples, counted calls have no time. Only the whole run says how many there were.
  const timeless = profile.sampling ? 0 : profile.functions[id].untimed_calls;
  return calls > timeless && !(timeless && scope.filtered) ? inclusive / (calls - timeless) : null;
}

/** @param {Row} row */
function where({ id }) {
  const { file, line, module } = profile.functions[id];
  return file ? `${file.slice(file.lastIndexOf("/") + 1)}:${line}` : module;
}

export function showFunctions() {
  /** @type {Column[]} */
  const columns = [
    timeColumn("Share", (row) => row.exclusive, shareMeter),
    { ...timeColumn("Exclusive", (row) => row.exclusive), style: "tablet" },
    { ...timeColumn("Inclusive", (row) => row.inclusive), style: "tablet" },
    {
      ...timeColumn("Off CPU", (row) => row.exclusiveOffCpu, (ns) => (ns ? duration(ns) : "")),
      hint: "Time asleep, blocked or preempted in the function itself, without its callees",
      style: waitsMatter() ? "tablet" : "laptop",
    },
    ...profile.metrics.map(metricColumn),
    ...profile.ratios.map(ratioColumn),
    figureColumn("Calls", (row) => row.calls, count),
    { ...timeColumn("Mean", mean), style: "laptop" },
    functionColumn("Function", (row) => row.id),
    textColumn("Where", where, "minor desktop"),
  ];
  const table = new Table(columns, {
    sort: 1,
    functionOf: (row) => row.id,
    precedence: (row) => search.matches?.get(row.id) ?? 0,
  });
  const empty = el("p", { class: "empty" });
  const openUnprobed = () => update({ tab: UNPROBED_TAB, zoom: "" });
  const elsewhere = button("", openUnprobed, { class: "link elsewhere" });
  fill(byId("functions"), table.element, empty, elsewhere);
  watch(["weight"], () => {
    const event = events[chosenEvent()];
    table.orderBy(event ? columns.findIndex(({ title }) => title === event.title) : 1);
  });
  watch(["threads", "cpuTime", "weight", "query"], () => {
    const found = [...scope.functions].filter(([id]) => search.matches?.has(id) ?? true);
    table.show(found.map(([id, totals]) => ({ id, ...totals })));
    elsewhere.hidden = search.unprobed.length === 0;
    fill(elsewhere, `Show ${counted(search.unprobed.length, "function")} without probes`);
    empty.hidden = found.length > 0 || !elsewhere.hidden;
    fill(empty, search.error || `No function ${scope.filtered ? "of these threads " : ""}matches.`);
  });
  watch(["selected"], () => {
    const line = table.markSelection(MOST_ROWS_ADDED);
    // On a narrow screen the page itself scrolls, and must not jump away from the reader.
    const { scrollHeight, clientHeight } = document.documentElement;
    if (scrollHeight <= clientHeight) line?.scrollIntoView({ block: "nearest" });
  });
}
