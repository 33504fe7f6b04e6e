// Zoom and search for the stand-alone SVG flame graph. Not a module: SVG has only plain scripts.
(() => {
  const control = /** @type {Element} */ (document.getElementById("search"));
  const frames = [...document.querySelectorAll("#frames > svg")].map((element) => {
    const read = (/** @type {string} */ name) => parseFloat(element.getAttribute(name) ?? "");
    const name = element.querySelector("text")?.textContent ?? "";
    return { element, name, left: read("x"), width: read("width"), y: read("y") };
  });
  /** Positions are rounded percentages. */
  const ROUNDING = 1e-4;
  const LABELLED_PERCENT = 2;

  /** @type {(element: Element | null, shown: boolean) => void} */
  const show = (element, shown) => element?.setAttribute("display", shown ? "inline" : "none");

  /** @param {(typeof frames)[0]} target */
  function zoom(target) {
    for (const { element, left, width, y } of frames) {
      const from = Math.max(left, target.left);
      const shared = Math.min(left + width, target.left + target.width) - from;
      const percent = (100 * Math.max(0, shared)) / target.width;
      show(element, shared > ROUNDING);
      show(element.querySelector("text"), percent >= LABELLED_PERCENT);
      element.setAttribute("x", `${(100 * (from - target.left)) / target.width}%`);
      element.setAttribute("width", `${percent}%`);
      element.classList.toggle("caller", y < target.y);
    }
  }

  /** @param {string} query */
  function search(query) {
    const matches = (/** @type {string} */ name) =>
      query !== "" && name.toLowerCase().includes(query.toLowerCase());
    for (const { element, name } of frames) element.classList.toggle("found", matches(name));
    let covered = 0;
    let reach = 0;
    const found = frames.filter(({ name }) => matches(name)).sort((a, b) => a.left - b.left);
    for (const { left, width } of found) {
      covered += Math.max(0, left + width - Math.max(left, reach));
      reach = Math.max(reach, left + width);
    }
    control.textContent = query ? `Search: ${covered.toFixed(1)}% found` : "Search";
  }

  const ask = () => search(prompt("Find functions whose names contain:") ?? "");
  for (const frame of frames) frame.element.addEventListener("click", () => zoom(frame));
  control.addEventListener("click", ask);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") zoom(frames[0]);
    if (event.key === "/") ask();
  });
  search("");
})();
