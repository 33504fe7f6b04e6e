// A flame graph of any tree of frames, with its root at the top.
import { NO_FUNCTION, profile } from "viewer/data.js";
import { fill } from "viewer/dom.js";
import { counted, duration, share } from "viewer/format.js";
import { Frame } from "viewer/frames.js";
import { state } from "viewer/state.js";
import { ROW_HEIGHT, Surface } from "viewer/surface.js";

/** Frames narrower than this many pixels wait for a zoom. */
const LEAST_WIDTH = 0.4;
/** Rows laid out below the view, so that the scroll bar knows that there is more. */
const ROWS_AHEAD = 40;

/** @param {Frame} frame */
const labelOf = (frame) => (frame.id === NO_FUNCTION ? "all" : profile.functions[frame.id].label);

export class FlameGraph {
  #root = new Frame(null, NO_FUNCTION, { total: 0 }, () => []);
  #zoomed = this.#root;
  #format;
  #surface;

  /**
   * @param {HTMLElement} panel
   * @param {(weight: number) => string} format
   */
  constructor(panel, format) {
    this.#format = format;
    /** @type {import("viewer/surface.js").View<Frame>} */
    const view = {
      label: "Flame graph",
      help: "Click or arrow keys select. Double-click or Enter zooms, Esc zooms out.",
      paint: () => this.#paint(),
      describe: (frame) => this.#describe(frame),
      zoom: (frame) => (this.#zoomed = frame ?? this.#root),
      keys: {
        ArrowUp: () => this.#step((frame) => frame.parent),
        ArrowDown: () => this.#step((frame) => frame.children[0]),
        ArrowLeft: () => this.#step((frame) => this.#sibling(frame, -1)),
        ArrowRight: () => this.#step((frame) => this.#sibling(frame, 1)),
      },
    };
    this.#surface = new Surface(panel, view);
  }

  /** @param {Frame} root */
  show(root) {
    this.#root = this.#zoomed = root;
    this.#surface.moveCursor(null);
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
    if (next.depth <= this.#zoomed.depth) this.#zoomed = next;
    this.#surface.moveCursor(next);
    this.#surface.reveal(next.depth * ROW_HEIGHT);
  }

  /** @param {Frame} frame */
  #describe(frame) {
    const { total, self, offCpu, calls } = frame.weights;
    const facts = [`${this.#format(total)} (${share(total, this.#root.weights.total)})`];
    if (self !== undefined) facts.push(`${this.#format(self)} exclusive`);
    if (offCpu) facts.push(`${duration(offCpu)} off CPU`);
    if (calls !== undefined) facts.push(counted(calls, "call"));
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
    const label = width > 260 ? `${labelOf(frame)}   ${this.#format(total)}` : labelOf(frame);
    const look = { label, opacity, offCpu: state.cpuTime || !total ? 0 : offCpu / total };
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
    let deepest = 0;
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
