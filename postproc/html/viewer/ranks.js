// How an MPI job's time, or an event of --counters, is spread over its ranks.
import { events, profile } from "viewer/data.js";
import { el, fill, note, svg, svgChart } from "viewer/dom.js";
import { duration, inUnit } from "viewer/format.js";
import { functionColumn } from "viewer/names.js";
import { state, watch } from "viewer/state.js";
import { figureColumn, Table } from "viewer/table.js";
import { chosenEvent } from "viewer/weight.js";

/**
 * @typedef {{function: number, amounts: number[]}} Spread Exclusive, in the order of `ranks`.
 *
 * @typedef {object} Ranks
 * @property {number[]} ranks
 * @property {number | null} straggler
 * @property {string} finding
 * @property {boolean} cpu_time
 * @property {Spread[]} functions Their times; the most uneven first.
 * @property {Spread[][]} events The same for each event.
 */

const [WIDTH, HEIGHT, MOST_LABELS] = [900, 80, 16];

const least = (/** @type {Spread} */ { amounts }) => Math.min(...amounts);
const most = (/** @type {Spread} */ { amounts }) => Math.max(...amounts);
const mean = (/** @type {Spread} */ { amounts }) =>
  amounts.reduce((a, b) => a + b) / amounts.length;

/**
 * @param {Ranks} job
 * @param {Spread} spread
 * @param {{title: string, format: (amount: number) => string}} weight
 */
function bars({ ranks, straggler }, spread, { title: name, format }) {
  const step = Math.min(110, WIDTH / ranks.length);
  const scale = HEIGHT / (most(spread) || 1);
  const shapes = ranks.flatMap((rank, index) => {
    const height = Math.max(1, spread.amounts[index] * scale);
    const box = { x: index * step, y: HEIGHT - height, width: step * 0.9, height };
    const title = svg("title", {}, `rank ${rank}: ${format(spread.amounts[index])}`);
    const label = step > 100 ? `${rank}: ${format(spread.amounts[index])}` : `${rank}`;
    return [
      svg("rect", { class: rank === straggler ? "marked" : "", ...box }, title),
      index % Math.ceil(ranks.length / MOST_LABELS) === 0 &&
        svg("text", { x: (index + 0.45) * step, y: HEIGHT + 13 }, label),
    ];
  });
  return svgChart({ label: `${name} on each rank`, width: WIDTH, height: HEIGHT + 16 }, ...shapes);
}

/**
 * @param {Ranks} job
 * @param {(amount: number) => string} format
 */
function spreadTable({ ranks }, format) {
  const highest = (/** @type {Spread} */ spread) => ranks[spread.amounts.indexOf(most(spread))];
  const idOf = (/** @type {Spread} */ spread) => spread.function;
  const columns = [
    figureColumn("Min", least, format),
    figureColumn("Mean", mean, format),
    figureColumn("Max", most, format),
    figureColumn("Max − mean", (spread) => most(spread) - mean(spread), format),
    figureColumn(chosenEvent() < 0 ? "Slowest rank" : "Rank with most", highest, String),
    functionColumn("Function", idOf),
  ];
  return new Table(columns, { sort: 3, functionOf: idOf });
}

/** @param {Ranks} job */
function chosenWeight({ functions, events: byEvent, cpu_time }) {
  const index = chosenEvent();
  if (index < 0) {
    return { title: `${cpu_time ? "CPU" : "wall"} time`, format: duration, spreads: functions };
  }
  const { title, unit } = events[index];
  return { title, format: inUnit[unit], spreads: byEvent[index] };
}

/**
 * @param {HTMLElement} panel
 * @param {Ranks} job
 */
export function showRanks(panel, job) {
  const page = el("div", { class: "page" });
  const chart = el("div");
  panel.append(page);
  /** @type {Table<Spread>} */
  let table;
  watch(["weight"], () => {
    const { format, spreads } = chosenWeight(job);
    table = spreadTable(job, format).show(spreads);
    fill(page, el("p", { class: "finding" }, job.finding), chart, table.element);
  });
  watch(["selected", "weight"], () => {
    table.markSelection();
    const weight = chosenWeight(job);
    const { spreads } = weight;
    const spread = spreads.find((row) => row.function === state.selected) ?? spreads[0];
    const { label } = profile.functions[spread.function];
    const caption = note(`Exclusive ${weight.title} in ${label}, by rank; all threads`);
    fill(chart, caption, bars(job, spread, weight));
  });
}
