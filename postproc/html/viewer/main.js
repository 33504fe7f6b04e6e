// Puts the page together.
import { followAddress } from "viewer/address.js";
import { profile } from "viewer/data.js";
import { showDetails } from "viewer/details.js";
import { showFunctions } from "viewer/functions.js";
import { showGrowth } from "viewer/growth.js";
import { showHeap } from "viewer/heap.js";
import { showLocks } from "viewer/locks.js";
import { showInverted, showTopDown } from "viewer/path_flames.js";
import { showRanks } from "viewer/ranks.js";
import { showRun, showSummary } from "viewer/summary.js";
import { showTabs } from "viewer/tabs.js";
import { showTimeline } from "viewer/timeline.js";
import { showToolbar } from "viewer/toolbar.js";
import { showUnprobed, UNPROBED_TAB } from "viewer/unprobed.js";

/**
 * A tab for an analysis, if it was recorded.
 * @template Data
 * @param {string} title
 * @param {Data | undefined} data
 * @param {(panel: HTMLElement, data: Data) => void} show
 * @returns {import("viewer/tabs.js").Tab[]}
 */
function optional(title, data, show) {
  return data ? [{ title, build: (panel) => show(panel, data) }] : [];
}

const { sampling } = profile;
followAddress();
showToolbar();
showSummary();
showTabs([
  { title: "Flame graph", build: showTopDown },
  { title: "Inverted", build: showInverted },
  { title: "Timeline", build: showTimeline },
  ...optional(UNPROBED_TAB, sampling?.unprobed.length ? sampling : undefined, showUnprobed),
  ...optional("Locks", profile.locks, showLocks),
  ...optional("Heap", profile.heap, showHeap),
  ...optional("Growth", profile.growth, showGrowth),
  ...optional("Ranks", profile.ranks, showRanks),
  { title: "Run", build: showRun },
]);
showFunctions();
showDetails();
