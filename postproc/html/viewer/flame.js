// A flame graph of any tree of frames, with its root at the top.
import { NO_FUNCTION, profile } from "viewer/data.js";
import { fill } from "viewer/dom.js";
import { counted, duration, share } from "viewer/format.js";
import { Frame, widestFrame } from "viewer/frames.js";
import { roughDuration } from "viewer/samples.js";
import { marginOf } from "viewer/scope.js";
import { state } from "viewer/state.js";
import { ROW_HEIGHT, Surface } from "viewer/surface.js";

/** Frames narrower than this many pixels wait for a zoom. */
const LEAST_WIDTH = 0.4;
/** Rows laid out below the view, so that the scroll bar knows that there is more. */
const ROWS_AHEAD = 40;

/** @param {Frame} frame */
const labelOf = (frame) => (frame.id === NO_FUNCTION ? "all" : profile.functions[frame.id].label);

/**
 * A function may be distorted on the whole, and yet do real work on one of its paths. The first row
 * of an inverted graph is the whole function.
 * @param {Frame} frame
 */
function mostlyProbes({ depth, weights: { total, callsUnder } }) {
  if (callsUnder === undefined) return depth === 1;
  return callsUnder * profile.call_cost_ns > (profile.raw ? total / 2 : total);
}

export class FlameGraph {
  #root = new Frame(null, NO_FUNCTION, { total: 0 }, () => []);
  #zoomed = this.#root;
  /** The functions from the root to the zoomed frame. They outlast a change of tree. */
  #place = state.zoom;
  #format = duration;
  #timed = true;
  #surface;

  /**
   * @param {HTMLElement} panel
   * @param {number} homeDepth A function's own frames lie no deeper.
   */
  constructor(panel, homeDepth = Infinity) {
    /** @type {import("viewer/surface.js").View<Frame>} */
    const view = {
      label: "Flame graph",
      help: "Click or arrow keys select. Double-click or Enter zooms, Esc zooms out.",
      paint: () => this.#paint(),
      describe: (frame) => this.#describe(frame),
      mostlyProbes: (frame) => this.#timed && mostlyProbes(frame),
      find: (id) => widestFrame(this.#root, id, homeDepth),
      zoom: (frame) => this.#zoomTo(frame ?? this.#root),
      place: () => this.#place,
      keys: {
        ArrowUp: () => this.#step((frame) => frame.parent),
        ArrowDown: () => this.#step((frame) => frame.children[0]),
        ArrowLeft: () => this.#step((frame) => this.#sibling(frame, -1)),
        ArrowRight: () => this.#step((frame) => this.#sibling(frame, 1)),
      },
    };
    this.#surface = new Surface(panel, view);
  }

  /**
   * @param {Frame} root
   * @param {{format: (weight: number) => string, timed?: boolean}} unit `timed` says that the
   *     weights are times.
   */
  show(root, { format, timed = false }) {
    this.#format = format;
    this.#timed = timed;
    this.#root = root;
    /** @type {Frame | undefined} */
    let frame = root;
    for (const id of this.#place.match(/\d+/g) ?? []) {
      frame = frame?.children.find((child) => child.id === Number(id));
    }
    this.#zoomTo(frame ?? root);
    this.#surface.moveCursor(null);
  }

  /** @param {Frame} target */
  #zoomTo(target) {
    const ids = [];
    for (let frame = target; frame.parent; frame = frame.parent) ids.push(frame.id);
    this.#zoomed = target;
    this.#place = ids.reverse().join(".");
    this.#surface.reveal(target.depth * ROW_HEIGHT);
  }

  /** @param {string} text */
  remark(text) {
    fill(this.#surface.remark, text);
  }

  /**
   * @param {Frame} frame
   * @param {number} offset
   */
  #sibling(frame, offset) {
    return frame.parent?.children[frame.parent.children.indexOf(frame) + offset];
  }

  /** @param {(frame: Frame) => Frame | null | undefined} move */
  #step(move) {
    const next = move(this.#surface.cursor ?? this.#zoomed);
    if (!next) return;
    if (next.depth <= this.#zoomed.depth) this.#zoomTo(next);
    this.#surface.moveCursor(next);
    this.#surface.reveal(next.depth * ROW_HEIGHT);
  }

  /** @param {Frame} frame */
  #amount(frame) {
    const { total, self, offCpu = 0 } = frame.weights;
    if (!this.#timed) return this.#format(total);
    if (self !== undefined) {
      return roughDuration(total, marginOf(frame.id, "inclusive", total, offCpu));
    }
    // Every frame of an inverted graph is part of the exclusive time of the one in its first row.
    let first = frame;
    while (first.parent?.parent) first = first.parent;
    return roughDuration(total, marginOf(first.id, "exclusive", total, offCpu));
  }

  /** @param {Frame} frame */
  #describe(frame) {
    const { total, self, offCpu, calls, callsEstimated } = frame.weights;
    const facts = [`${this.#amount(frame)} (${share(total, this.#root.weights.total)})`];
    if (self !== undefined) facts.push(`${this.#format(self)} exclusive`);
    if (offCpu) facts.push(`${state.cpuTime ? "and " : ""}${duration(offCpu)} off CPU`);
    if (calls !== undefined) facts.push(`${callsEstimated ? "~" : ""}${counted(calls, "call")}`);
    return [labelOf(frame), ...facts];
  }

  /**
   * @param {Frame} frame
   * @param {number} x
   * @param {number} width
   * @param {number} opacity
   */
  #drawFrame(frame, x, width, opacity) {
    const y = frame.depth * ROW_HEIGHT;
    if (!this.#surface.rowInView(y)) return;
    const { total, offCpu = 0 } = frame.weights;
    const label = labelOf(frame);
    const stem = label.slice(profile.functions[frame.id]?.scope.length);
    const labels = width > 260 ? [`${label}   ${this.#format(total)}`, label, stem] : [label, stem];
    const look = { labels, opacity, offCpu: state.cpuTime || !total ? 0 : offCpu / total };
    this.#surface.box(frame, { x, y, width }, look);
  }

  #paint() {
    const { width, height, scroller } = this.#surface;
    for (let frame = this.#zoomed.parent; frame; frame = frame.parent) {
      this.#drawFrame(frame, 0, width, 0.45);
    }
    const lastRow = (scroller.scrollTop + height) / ROW_HEIGHT + ROWS_AHEAD;
    const scale = width / (this.#zoomed.weights.total || 1);
    const pending = [{ frame: this.#zoomed, x: 0 }];
    let deepest = this.#zoomed.depth;
    for (let next; (next = pending.pop()); ) {
      const { frame } = next;
      let { x } = next;
      this.#drawFrame(frame, x, frame.weights.total * scale, 1);
      deepest = Math.max(deepest, frame.depth);
      if (frame.depth > lastRow) continue;
      for (const child of frame.children) {
        if (child.weights.total * scale < LEAST_WIDTH) break;
        pending.push({ frame: child, x });
        x += child.weights.total * scale;
      }
    }
    return (deepest + 1) * ROW_HEIGHT;
  }
}
