// How long a function's calls took, on a logarithmic axis.
import { rows } from "viewer/data.js";
import { figures, svg, svgChart } from "viewer/dom.js";
import { counted, duration } from "viewer/format.js";

const WIDTH = 400;
const HEIGHT = 64;
const AXIS_HEIGHT = 16;
/** The axis spans at least this many powers of ten, so that even calls look even. */
const LEAST_DECADES = 1;

/** @param {import("viewer/data.js").Func} func It has timed calls. */
export function histogram(func) {
  const bars = [...rows(func.histogram, 3)];
  const log = (/** @type {number} */ ns) => Math.log10(Math.max(ns, 0.7));
  const [low, high] = [log(bars[0][0]), log(bars[bars.length - 1][1])];
  const decades = Math.max(LEAST_DECADES, (high - low) * 1.1);
  const left = (low + high - decades) / 2;
  const x = (/** @type {number} */ ns) => ((log(ns) - left) / decades) * WIDTH;
  const most = Math.max(...bars.map(([, , calls]) => calls));

  const shapes = bars.map(([from, to, calls]) => {
    // A square root and a floor keep one slow call in a million visible.
    const height = Math.max(2, HEIGHT * Math.sqrt(calls / most));
    const width = Math.max(1, x(to) - x(from) - 1);
    const title = `${counted(calls, "call")} of ${duration(from)} to ${duration(to)}`;
    return svg("rect", { x: x(from), y: HEIGHT - height, width, height }, svg("title", {}, title));
  });
  for (let power = Math.max(0, Math.floor(left)); power < left + decades; power++) {
    for (const factor of decades < 2.5 ? [1, 2, 5] : [1]) {
      const at = x(factor * 10 ** power);
      const label = duration(factor * 10 ** power).replace(/\.0+/, "");
      if (at > 16 && at < WIDTH - 16) shapes.push(svg("text", { x: at, y: HEIGHT + 13 }, label));
    }
  }
  const frame = { label: "Call durations", width: WIDTH, height: HEIGHT + AXIS_HEIGHT };
  const axis = svg("path", { class: "axis", d: `M0 ${HEIGHT}H${WIDTH}` });
  /** @type {[string, string][]} */
  const marks = ["Min", "Median", "p90", "p99", "Max"].map((label, index) => {
    return [label, duration(func.percentiles[index])];
  });
  return [svgChart(frame, axis, ...shapes), figures(...marks)];
}
