(() => {
  "use strict";
  const collator = new Intl.Collator("en", { numeric: true });

  function compare(first, second, direction) {
    const [a, b] = [first?.dataset.sort, second?.dataset.sort];
    if (a !== undefined && b !== undefined) return direction * (a - b);
    // A cell with no number goes last, whichever way the column is sorted.
    if (a !== b) return a === undefined ? 1 : -1;
    return direction * collator.compare(first?.textContent.trim(), second?.textContent.trim());
  }

  function sortBy(header) {
    const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentElement.children) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const body = header.closest("table").tBodies[0];
    const cell = (row) => row.cells[header.cellIndex];
    body.append(...[...body.rows].sort((a, b) => compare(cell(a), cell(b), direction)));
  }

  for (const header of document.querySelectorAll("table.sortable thead th")) {
    const button = document.createElement("button");
    const term = header.querySelector(".term");
    if (term) {
      // The button takes the focus in the term's place, and so takes its definition too.
      button.className = "term";
      button.dataset.tip = term.dataset.tip;
    }
    button.type = "button";
    button.textContent = header.textContent;
    button.addEventListener("click", () => sortBy(header));
    header.replaceChildren(button);
  }
})();
