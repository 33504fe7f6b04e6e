// A sortable table. When its rows stand for functions, they follow and set the selection.
import { button, el, fill } from "viewer/dom.js";
import { count } from "viewer/format.js";
import { state, update } from "viewer/state.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} key Numbers sort downwards at first, text upwards.
 * @property {(row: Row) => Node | string} cell
 * @property {string} [style] "text" takes the spare width; the default is a figure.
 * @property {string} [hint] What its heading says on hover.
 */

/** @template Row */
export class Table {
  element = el("table");
  /** @type {Row[]} */
  #rows = [];
  #body = el("tbody");
  #foot = el("tfoot");
  #headings;
  #columns;
  #functionOf;
  #precedence;
  #sorted;
  #reversed = false;
  #pageSize;
  #limit;

  /**
   * @param {Column<Row>[]} columns
   * @param {object} options
   * @param {number} options.sort
   * @param {number} [options.pageSize]
   * @param {(row: Row) => number} [options.functionOf]
   * @param {(row: Row) => number} [options.precedence] Higher rows come first, whatever the sort.
   */
  constructor(columns, { sort, pageSize = 100, functionOf, precedence = () => 0 }) {
    this.#precedence = precedence;
    this.#columns = columns;
    this.#sorted = sort;
    this.#limit = this.#pageSize = pageSize;
    this.#functionOf = functionOf;
    this.#headings = columns.map(({ title, style = "", hint }, index) => {
      const heading = button(title, () => this.#sortBy(index), hint ? { title: hint } : {});
      return el("th", { class: style, scope: "col" }, heading);
    });
    fill(this.element, el("thead", {}, el("tr", {}, ...this.#headings)), this.#body, this.#foot);
  }

  /** @param {Row[]} rows */
  show(rows) {
    const { key } = this.#columns[this.#sorted];
    const ascending = (rows.length > 0 && typeof key(rows[0]) === "string") !== this.#reversed;
    const sign = ascending ? 1 : -1;
    this.#rows = rows
      .map((row) => ({ row, key: key(row), rank: this.#precedence(row) }))
      .sort((a, b) => b.rank - a.rank || (a.key < b.key ? -sign : a.key > b.key ? sign : 0))
      .map(({ row }) => row);
    for (const heading of this.#headings) heading.ariaSort = null;
    this.#headings[this.#sorted].ariaSort = ascending ? "ascending" : "descending";
    this.#limit = this.#pageSize;
    fill(this.#body);
    this.#extend(0);
    this.markSelection();
    return this;
  }

  /**
   * Chooses the order for the next show().
   * @param {number} column
   */
  orderBy(column) {
    this.#sorted = column;
    this.#reversed = false;
  }

  /** @param {number} column */
  #sortBy(column) {
    this.#reversed = column === this.#sorted && !this.#reversed;
    this.#sorted = column;
    this.show(this.#rows);
  }

  /** @param {number} more Rows to add to the limit. */
  #extend(more) {
    this.#limit += more;
    const added = this.#rows.slice(this.#body.rows.length, this.#limit);
    for (const row of added) this.#body.append(this.#line(row));
    const left = this.#rows.length - this.#limit;
    const next = button(`${count(left)} more…`, () => this.#showMore(), { class: "link" });
    const cell = el("td", { colspan: this.#columns.length }, next);
    fill(this.#foot, left > 0 && el("tr", {}, cell));
  }

  /** Its button is replaced, so the keyboard moves on to the first new row. */
  #showMore() {
    const first = this.#body.rows.length;
    this.#extend(200);
    const line = this.#body.rows[first];
    line.tabIndex = -1;
    line.focus();
  }

  /** @param {Row} row */
  #line(row) {
    const cells = this.#columns.map(({ cell, style = "" }) =>
      el("td", { class: style }, cell(row)),
    );
    const line = el("tr", {}, ...cells);
    const id = this.#functionOf?.(row);
    if (id === undefined) return line;
    line.tabIndex = -1;
    line.className = "function";
    line.addEventListener("click", () => update({ selected: id }));
    line.addEventListener("keydown", (event) => {
      if (event.key === "Enter") return line.click();
      const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
      if (!step) return;
      event.preventDefault();
      if (line.sectionRowIndex + step === this.#limit) this.#extend(this.#pageSize);
      this.#body.rows[line.sectionRowIndex + step]?.focus();
    });
    return line;
  }

  /**
   * Highlights the selected function's row, which is also where Tab enters the table.
   * @param {number} reach How many rows may be added to the page to include it.
   */
  markSelection(reach = 0) {
    const functionOf = this.#functionOf;
    if (!functionOf) return null;
    const at = this.#rows.findIndex((row) => functionOf(row) === state.selected);
    if (at >= this.#limit && at < this.#limit + reach) this.#extend(at + 1 - this.#limit);
    const entry = at < this.#limit ? Math.max(0, at) : 0;
    [...this.#body.rows].forEach((line, index) => {
      line.ariaCurrent = index === at ? "true" : null;
      line.tabIndex = index === entry ? 0 : -1;
    });
    return this.#body.rows.item(at);
  }
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {(value: number) => Node | string} format
 * @returns {Column<Row>}
 */
export const figureColumn = (title, key, format) => ({
  title,
  key,
  cell: (row) => format(key(row)),
});

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} key
 * @returns {Column<Row>}
 */
export const textColumn = (title, key, style = "text") => ({
  title,
  key,
  cell: (row) => el("bdi", { title: key(row) }, key(row)),
  style,
});
