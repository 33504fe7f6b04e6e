// Everything about the selected function.
import { events, NO_FUNCTION, profile } from "viewer/data.js";
import { byId, el, figures, fill, meter, note } from "viewer/dom.js";
import { count, duration, inUnit, share } from "viewer/format.js";
import { histogram } from "viewer/histogram.js";
import { commonMarks, cure, marks } from "viewer/marks.js";
import { functionColumn } from "viewer/names.js";
import { roughDuration } from "viewer/samples.js";
import { marginOf, neighbours, scope } from "viewer/scope.js";
import { source } from "viewer/source.js";
import { state, watch } from "viewer/state.js";
import { Table } from "viewer/table.js";
import { unprobedCallees } from "viewer/unprobed.js";
import { chosenEvent } from "viewer/weight.js";

/** @typedef {import("viewer/scope.js").Neighbour} Neighbour */

/**
 * The panel has room for one event: the chosen one, or else the first.
 * @returns {import("viewer/table.js").Column<Neighbour>}
 */
function eventColumn() {
  const index = Math.max(0, chosenEvent());
  const { title, unit } = events[index];
  const whole = scope.metrics[index][state.selected].inclusive;
  return {
    title,
    key: ({ counts }) => counts[index],
    cell: ({ counts }) => meter(inUnit[unit](counts[index]), counts[index] / whole),
    style: "event",
  };
}

/**
 * @param {"Callers" | "Callees"} title
 * @param {Neighbour[]} edges
 * @param {number} whole The selected function's inclusive time.
 */
function neighbourTable(title, edges, whole) {
  if (edges.length === 0) return null;
  /** @param {Neighbour} edge */
  function timeCell({ other, time, offCpu }) {
    const callee = title === "Callers" ? state.selected : other;
    if (!profile.functions[callee].has_time) return "–";
    const margin = marginOf(callee, "inclusive", time, offCpu);
    const rough = margin > 0 && el("small", { class: "margin below" }, ` ± ${duration(margin)}`);
    return el("div", {}, meter(duration(time), time / whole), rough);
  }
  /** @type {import("viewer/table.js").Column<Neighbour>[]} */
  const columns = [
    functionColumn(title, (edge) => edge.other),
    {
      title: "Calls",
      key: (edge) => edge.calls,
      cell: (edge) => `${edge.exact ? "" : "≈ "}${count(edge.calls)}`,
    },
    {
      title: "Time",
      key: (edge) => edge.time,
      cell: timeCell,
    },
    ...(events.length ? [eventColumn()] : []),
  ];
  const sort = chosenEvent() < 0 ? 2 : 3;
  const table = new Table(columns, { sort, pageSize: 6, functionOf: (edge) => edge.other });
  table.element.id = title.toLowerCase();
  return table.show(edges).element;
}

/** @type {(format: (value: number) => string, own: number, inclusive: number) => string} */
const ownAndInclusive = (format, own, inclusive) =>
  `${format(own)} (${format(inclusive)} inclusive)`;

/**
 * @param {number} id
 * @returns {[string, string][]}
 */
function metricFigures(id) {
  return profile.metrics.map(({ title, unit, has_inclusive }, index) => {
    const { exclusive, inclusive } = scope.metrics[index][id];
    if (!has_inclusive) return [title, inUnit[unit](exclusive)];
    return [title, ownAndInclusive(inUnit[unit], exclusive, inclusive)];
  });
}

/** @param {number} id */
function costs(id) {
  const totals = scope.functions.get(id);
  if (!totals) return [note("The chosen threads never called it.")];
  const { has_time, percentiles, untimed_calls } = profile.functions[id];
  const { callers, callees } = neighbours(id);
  /** @type {(label: string, kind: "exclusive" | "inclusive") => [string, string] | false} */
  const time = (label, kind) => {
    const ns = totals[kind];
    const rough = roughDuration(ns, marginOf(id, kind, ns, totals[`${kind}OffCpu`]));
    return has_time && [`${label} ${share(ns, scope.whole.time)}`, rough];
  };
  const unprobed = unprobedCallees(id);
  const sampled = !!profile.sampling && untimed_calls > 0;
  const durations = untimed_calls ? "Durations of the timed calls" : "Call durations";
  const everywhere = scope.filtered || state.cpuTime ? " (wall time, all threads)" : "";
  return [
    figures(
      ["Calls", count(totals.calls)],
      time("Inclusive", "inclusive"),
      time("Exclusive", "exclusive"),
      totals.inclusiveOffCpu > 0 && [
        "Off CPU",
        ownAndInclusive(duration, totals.exclusiveOffCpu, totals.inclusiveOffCpu),
      ],
      ...metricFigures(id),
    ),
    sampled && note("Its calls were counted exactly, and its time comes from samples."),
    neighbourTable("Callers", callers, totals.inclusive),
    neighbourTable("Callees", callees, totals.inclusive),
    unprobed,
    unprobed && scope.filtered && note("Its unprobed code is for all threads."),
    ...(percentiles.length
      ? [el("h3", {}, durations + everywhere), ...histogram(profile.functions[id])]
      : []),
  ];
}

/** @param {number} id */
function describe(id) {
  const { label, scope: prefix, signature, file, line, module, recursive } = profile.functions[id];
  const facts = [file && `${file}:${line}`, module, recursive && "recursive"];
  return [
    el("h2", { tabindex: -1 }, prefix, el("wbr"), label.slice(prefix.length)),
    signature !== label && el("p", { class: "signature" }, signature),
    note(facts.filter(Boolean).join(" · ")),
    ...marks(id).map((mark) => {
      const advice = commonMarks.some((common) => common.mark === mark) ? [] : cure(mark);
      return el("p", { class: "warning" }, el("b", {}, mark.tag), " ", mark.meaning, ...advice);
    }),
    ...costs(id),
    el("h3", {}, "Source"),
    ...source(id),
  ];
}

export function showDetails() {
  const panel = byId("details");
  watch(["selected", "threads", "cpuTime", "weight"], () => {
    if (state.selected === NO_FUNCTION) return;
    const hadFocus = panel.contains(document.activeElement);
    fill(panel, ...describe(state.selected));
    panel.scrollTop = 0;
    if (hadFocus) panel.querySelector("h2")?.focus();
  });
}
