// Keeps the reader's choices in the page's address, so that a view survives Back and can be shared.
import { profile } from "viewer/data.js";
import { state, update, watch } from "viewer/state.js";
import { keyOf, threadsOf } from "viewer/threads.js";

/** Browsers refuse a page that changes its address at every step of a drag. */
const DELAY_MS = 150;

/** The choices, as the address spells them. */
const spelled = () => ({
  tab: state.tab,
  threads: keyOf(state.threads),
  time: state.cpuTime ? "cpu" : "wall",
  weight: state.weight,
  function: profile.functions[state.selected]?.label ?? "",
  search: state.query,
  measure: state.measure,
  zoom: state.zoom,
});

/** Call it before any view is built. */
export function followAddress() {
  const usual = spelled();
  const asked = { ...usual, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  const selected = profile.functions.findIndex(({ label }) => label === asked.function);
  update({
    tab: asked.tab,
    threads: threadsOf(asked.threads),
    cpuTime: asked.time === "cpu",
    weight: asked.weight,
    selected: selected < 0 ? state.selected : selected,
    query: asked.search,
    measure: asked.measure,
    zoom: asked.zoom,
  });

  function write() {
    const unusual = Object.entries(spelled()).filter(([, value], index) => {
      return value !== Object.values(usual)[index];
    });
    const hash = unusual.length ? `#${new URLSearchParams(unusual)}` : "";
    if (hash !== location.hash) history.replaceState(null, "", location.href.split("#")[0] + hash);
  }
  let timer = 0;
  watch(["tab", "threads", "cpuTime", "weight", "selected", "query", "measure", "zoom"], () => {
    clearTimeout(timer);
    timer = setTimeout(write, DELAY_MS);
  });
  // Only the reader causes this, by pasting or editing an address.
  addEventListener("hashchange", () => location.reload());
}
