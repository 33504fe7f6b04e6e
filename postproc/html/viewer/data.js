// The profile that the page carries. report.c and its neighbours write it.

/**
 * @typedef {object} Func
 * @property {string} label Short, and unlike every other label.
 * @property {string} scope The start of the label, up to its last component.
 * @property {string} signature
 * @property {"function" | "zone" | "folded" | "library"} kind
 * @property {string | null} file
 * @property {number} line
 * @property {string} module
 * @property {boolean} has_time False if it was only counted, and there are no samples.
 * @property {boolean} exclusive_sampled The figure has a margin.
 * @property {boolean} inclusive_sampled
 * @property {boolean} distorted
 * @property {boolean} recursive
 * @property {number} untimed_calls
 * @property {number[]} percentiles Min, p50, p90, p99 and max; empty without timed calls.
 * @property {number[]} histogram Rows of: least duration, end of the durations, calls.
 *
 * @typedef {object} Thread
 * @property {number | null} process Null for the entry that sums the least busy threads.
 * @property {number} tid
 * @property {string} name
 * @property {number[]} functions Rows of: function, then the totals that scope.js reads.
 * @property {number[]} paths Rows of: path, then the same totals.
 * @property {boolean} idle It did next to nothing but wait.
 * @property {number[]} waiting Rows of: function, time asleep or blocked in it.
 * @property {number} overhead_cpu_ns
 * @property {number[]} [edges] Rows of: edge, calls, inclusive, off-CPU, and each event's
 *   inclusive count. A lone thread has none.
 * @property {number[]} sites Rows of: calling function, line, calls, inclusive, off-CPU.
 *
 * @typedef {object} Tracks
 * @property {number[]} spans Rows of: depth, start, length, function or -1, calls, duration,
 *   caption.
 * @property {number[]} waits The same rows for time off the CPU.
 *
 * @typedef {object} Timeline
 * @property {Tracks[]} threads
 * @property {(string | null)[]} captions
 * @property {number} grain_ns Calls shorter than this were merged.
 * @property {number} depth Deeper calls were left out; 0 when none were.
 *
 * @typedef {object} Metric One beyond calls and time.
 * @property {string} title
 * @property {"count" | "nanoseconds"} unit
 * @property {boolean} has_inclusive
 * @property {number[][]} threads For each thread, rows of: function, exclusive, inclusive.
 * @property {string} [event] Its name in --counters. Only an event has paths.
 * @property {boolean} [exact] Even a single call's count is.
 * @property {number[][]} [paths] For each thread, rows of: path, exclusive, inclusive.
 *
 * @typedef {object} Ratio A rate between two counters.
 * @property {string} title
 * @property {number} part An index into the metrics, as is the next.
 * @property {number} whole
 * @property {number} least_whole Below it, the rate would rest on too few samples.
 * @property {boolean} is_share
 *
 * @typedef {object} Process
 * @property {string} host
 * @property {number} pid
 * @property {number | null} rank
 * @property {string} command
 * @property {string} end
 * @property {boolean} cut_short It was killed, or vanished with calls open.
 *
 * @typedef {object} Excerpt
 * @property {number} first_line
 * @property {string[]} lines
 * @property {number[]} costs Rows of: line, CPU time by samples, and each event's count. A line may
 *   have several.
 * @property {boolean} cut
 * @property {boolean} stale The file is newer than the binary.
 *
 * @typedef {object} Profile
 * @property {string} path
 * @property {number} start_unix_ms
 * @property {number} start_ns Of the window shown.
 * @property {number} end_ns
 * @property {number} slowdown
 * @property {number} call_cost_ns Of one timed call's probes.
 * @property {boolean} raw
 * @property {boolean} complete
 * @property {number} lost_calls
 * @property {boolean} running
 * @property {boolean} has_events
 * @property {boolean} cpu_time
 * @property {string} weight
 * @property {number} selected
 * @property {string[]} warnings
 * @property {string | null} rebuilt A module that has changed on disk since the run.
 * @property {{action: string, command: string | null}} [cure] For distortion.
 * @property {string[]} notes What was left out, and why.
 * @property {Process[]} processes
 * @property {number} thread_count
 * @property {Thread[]} threads
 * @property {Metric[]} metrics
 * @property {Ratio[]} ratios
 * @property {Func[]} functions
 * @property {number[]} edges Rows of: caller, callee, calls, inclusive, off-CPU, exact, and each
 *   event's inclusive count.
 * @property {number[]} paths Rows of: parent, function. Parents come first; 0 is the root.
 * @property {number[]} estimated_paths Those whose calls are an estimate.
 * @property {number} folded_paths
 * @property {Timeline} timeline
 * @property {Record<number, Excerpt> | null} source By function.
 * @property {import("viewer/samples.js").Sampling} [sampling]
 * @property {import("viewer/ranks.js").Ranks} [ranks]
 * @property {import("viewer/locks.js").Locks} [locks]
 * @property {import("viewer/heap.js").Heap} [heap]
 * @property {import("viewer/growth.js").Growth[]} [growth]
 */

/** @type {Profile} */
export const profile = JSON.parse(document.getElementById("profile")?.textContent ?? "");

/** Those of --counters. They come first in the metrics, so the indices agree. */
export const events = profile.metrics.filter((metric) => metric.event);

/** In place of a function: the root of a tree, or a mix of functions. */
export const NO_FUNCTION = -1;

/**
 * Splits a table that is stored as one flat list.
 * @param {number[]} cells
 * @param {number} width
 */
export function* rows(cells, width) {
  for (let at = 0; at < cells.length; at += width) yield cells.slice(at, at + width);
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => number} keyOf
 */
export function group(items, keyOf) {
  /** @type {Map<number, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** @param {Process} process */
export function processLabel(process) {
  return process.rank === null ? `process ${process.pid}` : `rank ${process.rank}`;
}

/** @param {Thread} thread */
export function threadLabel(thread) {
  if (thread.process === null) return thread.name;
  const own = `${thread.name} (${thread.tid})`;
  if (profile.processes.length === 1) return own;
  return `${own}, ${processLabel(profile.processes[thread.process])}`;
}
