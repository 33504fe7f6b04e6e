// A function's source, with the time or the events that fell at each line, and figures for its calls.
import { events, profile, rows } from "viewer/data.js";
import { el, note } from "viewer/dom.js";
import { counted, duration, inUnit } from "viewer/format.js";
import { callSites, scope } from "viewer/scope.js";
import { chosenEvent } from "viewer/weight.js";

/** @param {{calls: number, time: number} | undefined} site */
const siteFigures = (site) =>
  site ? el("mark", {}, `${counted(site.calls, "call")}, ${duration(site.time)}`) : null;

/**
 * The lines that have any of the chosen weight.
 * @param {number[]} costs
 */
function weightsByLine(costs) {
  const column = 1 + chosenEvent();
  /** @type {Map<number, number>} */
  const lines = new Map();
  for (const [line, ...weights] of rows(costs, 2 + events.length)) {
    if (weights[column]) lines.set(line, (lines.get(line) ?? 0) + weights[column]);
  }
  return lines;
}

/**
 * @param {number} weight
 * @param {number} most
 * @param {(weight: number) => string} format
 */
function lineWeight(weight, most, format) {
  const cell = el("span", { class: "weight" }, weight ? format(weight) : "");
  cell.style.setProperty("--part", `${(100 * weight) / most}%`);
  cell.style.minWidth = `${format(most).length}ch`;
  return cell;
}

/** @param {number} id */
export function source(id) {
  const func = profile.functions[id];
  if (!profile.source) return [note("Source was left out with --no-source.")];
  if (!func.file) return [note("No line information: build with -g.")];
  const excerpt = profile.source[id];
  if (!excerpt) return [note("Not in this page: the file was unreadable, or space ran out.")];

  const sites = callSites(id);
  const event = events[chosenEvent()];
  const format = event ? inUnit[event.unit] : duration;
  const weights = weightsByLine(excerpt.costs);
  const most = scope.filtered ? 0 : Math.max(0, ...weights.values());
  const meaning = event ? `${event.title} by line` : "CPU time by samples";
  const lines = excerpt.lines.map((text, index) => {
    const number = excerpt.first_line + index;
    const attributes = { "data-line": number, class: number === func.line ? "first" : "" };
    const weight = most ? lineWeight(weights.get(number) ?? 0, most, format) : null;
    return el("div", attributes, weight, text, siteFigures(sites.get(number)));
  });
  return [
    excerpt.stale && el("p", { class: "warning" }, "The file has changed since the build."),
    most > 0 && note(`${meaning}, with inlined code and calls of code without probes.`),
    scope.filtered &&
      weights.size > 0 &&
      note(`${event?.title ?? "Time"} by line needs all threads.`),
    el("pre", { class: "source", tabindex: 0 }, ...lines),
    excerpt.cut && note("The rest of this long function is left out."),
  ];
}
