// Cost against input size, for each function that called instprof_size().
import { events, profile, rows } from "viewer/data.js";
import { el, fill, note, svg, svgChart } from "viewer/dom.js";
import { count, duration, inUnit, roundStep, share } from "viewer/format.js";
import { pathLinks } from "viewer/names.js";
import { state, watch } from "viewer/state.js";
import { chosenEvent } from "viewer/weight.js";

/**
 * @typedef {object} Curve
 * @property {string | null} fit
 * @property {string} reason Why there is no fit.
 * @property {number} error The curve's typical distance from a point, as a fraction of its cost.
 * @property {number} base The c of c^n, or 0.
 * @property {number} smallest_size Smaller ones were left out of the fit.
 * @property {boolean} with_probes
 * @property {number[]} points Rows of: size, cost, cost on the fitted curve. None if unknown.
 *
 * @typedef {{function: number, calls: Curve, wall: Curve, cpu: Curve, events: Curve[]}} Growth
 */

const [LEFT, RIGHT, TOP, BOTTOM] = [62, 400, 8, 130];

/**
 * Round values from 0 to at least `largest`.
 * @param {number} largest
 */
function ticksTo(largest) {
  const step = roundStep(largest / 5);
  return Array.from({ length: Math.max(1, Math.ceil(largest / step)) + 1 }, (_, i) => i * step);
}

/** @param {Curve} curve */
function caveats({ fit, reason, error, base, smallest_size, with_probes }) {
  if (!fit) return reason;
  const parts = [
    `Fits within ${share(error, 1)}`,
    base > 0 && `with c about ${base.toPrecision(3)}`,
    smallest_size > 0 && `from size ${count(smallest_size)} up`,
    with_probes && "with the probes' cost left in",
  ];
  return `${parts.filter(Boolean).join(", ")}.`;
}

/**
 * @param {string} title
 * @param {Curve} curve
 * @param {(cost: number) => string} format
 */
function plot(title, curve, format) {
  const points = [...rows(curve.points, 3)];
  if (!points.length) return el("div", {}, el("p", {}, `${title}: unknown`), note(curve.reason));
  const sizes = ticksTo(Math.max(...points.map(([size]) => size)));
  const costs = ticksTo(Math.max(...points.map(([, cost]) => cost)));
  const x = (/** @type {number} */ size) => LEFT + ((RIGHT - LEFT) * size) / Math.max(...sizes);
  const y = (/** @type {number} */ cost) => BOTTOM - ((BOTTOM - TOP) * cost) / Math.max(...costs);
  const line = points.map(([size, , fitted]) => `${x(size)},${Math.max(0, y(fitted))}`);
  const chart = svgChart(
    { label: title, width: RIGHT + 20, height: BOTTOM + 18 },
    ...costs.flatMap((cost) => [
      svg("path", { class: "axis", d: `M${LEFT} ${y(cost)}H${RIGHT}` }),
      svg("text", { class: "end", x: LEFT - 6, y: y(cost) + 3 }, format(cost)),
    ]),
    ...sizes.map((size) => svg("text", { x: x(size), y: BOTTOM + 14 }, count(size))),
    curve.fit !== null && svg("polyline", { class: "fit", points: line.join(" ") }),
    ...points.map(([size, cost]) => {
      const label = svg("title", {}, `n = ${count(size)}: ${format(cost)}`);
      return svg("circle", { cx: x(size), cy: y(cost), r: 2.5 }, label);
    }),
  );
  const finding = el("b", {}, curve.fit ? `O(${curve.fit})` : "undecided");
  return el("div", {}, el("p", {}, `${title}: `, finding), chart, note(caveats(curve)));
}

/** @param {Growth} growth */
function weightPlots({ wall, cpu, events: curves }) {
  const index = chosenEvent();
  if (index >= 0) {
    const { title, unit, exact } = events[index];
    return [plot(exact ? title : `${title}, estimated`, curves[index], inUnit[unit])];
  }
  if (state.cpuTime) return [plot("CPU time", cpu, duration)];
  return [plot("Time", wall, duration), cpu.fit !== wall.fit && plot("CPU time", cpu, duration)];
}

/**
 * @param {HTMLElement} panel
 * @param {Growth[]} all
 */
export function showGrowth(panel, all) {
  const page = el("div", { class: "page" });
  panel.append(page);
  watch(["cpuTime", "weight"], () => {
    const sections = all.map((growth) => {
      const { function: id, calls } = growth;
      const inside = plot("Calls inside", calls, count);
      const charts = el("div", { class: "charts" }, inside, ...weightPlots(growth));
      return el("section", { "aria-label": profile.functions[id].label }, pathLinks([id]), charts);
    });
    fill(page, ...sections, note("All threads."));
  });
}
