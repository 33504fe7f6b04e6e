// How a function appears in tables and sentences.
import { NO_FUNCTION, profile } from "viewer/data.js";
import { button, el } from "viewer/dom.js";
import { update } from "viewer/state.js";

/**
 * What the reader must know before trusting a function's figures.
 * @param {number} id
 * @returns {{tag: string, meaning: string}[]}
 */
export function marks(id) {
  if (id === NO_FUNCTION) return [];
  const { kind, timed, distorted, untimed_calls } = profile.functions[id];
  /** @type {[boolean, string, string][]} */
  const all = [
    [kind === "zone", "zone", "A zone that the source marks, not a function."],
    [kind === "folded", "folded", "Stands for the call paths past --max-paths."],
    [!timed, "only counted", "Its calls are exact; its time is in its nearest timed caller."],
    [timed && untimed_calls > 0, "partly counted", "Some calls' time is in their callers."],
    [distorted, "distorted", "Its measured time was mostly probe cost; record with --lean."],
  ];
  return all.filter(([applies]) => applies).map(([, tag, meaning]) => ({ tag, meaning }));
}

/**
 * A name with its marks.
 * @param {number} id
 */
export function functionName(id) {
  const { label, signature } = profile.functions[id];
  const tags = marks(id).map(({ tag, meaning }) =>
    el("span", { class: `tag ${tag.replace(" ", "-")}`, title: meaning }, tag),
  );
  return el("span", { class: "name" }, el("bdi", { title: signature }, label), ...tags);
}

/** The most names that a path shows; those further out are elided. */
const PATH_NAMES = 5;

/**
 * A call path whose names select their functions.
 * @param {number[]} ids Root first.
 */
export function pathLinks(ids) {
  const links = ids.slice(-PATH_NAMES).flatMap((id, index) => [
    index > 0 && " › ",
    button(profile.functions[id].label, () => update({ selected: id }), { class: "link" }),
  ]);
  const rest = ids.length === 0 ? "unprobed code" : ids.length > PATH_NAMES && "… › ";
  return el("span", { class: "path" }, rest, ...links);
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} functionOf
 * @returns {import("viewer/table.js").Column<Row>}
 */
export const functionColumn = (title, functionOf) => ({
  title,
  key: (row) => profile.functions[functionOf(row)].label.toLowerCase(),
  cell: (row) => functionName(functionOf(row)),
  style: "text",
});
