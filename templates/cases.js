// Filters the list of cases by kind, by each column, and by words that a row must all contain.
(() => {
  "use strict";
  const MOST_CHOICES = 20;
  const NUMBER = String.raw`\s*(-?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*`;
  const COMPARISON = new RegExp(`^(<=|>=|<|>|=)${NUMBER}$`);
  const RANGE = new RegExp(`^${NUMBER}to${NUMBER}$`);
  const form = document.querySelector("form");
  const { tHead, tBodies } = form.querySelector("table");
  const rows = [...tBodies[0].rows].map((row) => ({ row, cells: [...row.cells].map((cell) => cell.textContent) }));

  // A column of a few values gets a menu, and any other a box.
  const filters = tHead.insertRow();
  const columns = [...tHead.rows[0].cells].map((heading, column) => {
    const cell = filters.insertCell();
    if (!column) return null;
    const values = [...new Set(rows.map(({ cells }) => cells[column]))].filter(Boolean);
    const isNumeric = values.length > 0 && values.every((value) => Number.isFinite(Number(value)));
    const isMenu = values.length <= (isNumeric ? 2 : MOST_CHOICES);
    const control = cell.appendChild(document.createElement(isMenu ? "select" : "input"));
    if (isMenu) control.append(new Option("Any", ""), ...values.sort(new Intl.Collator("en", { numeric: true }).compare).map((value) => new Option(value, value)));
    else Object.assign(control, { type: "text", size: 1, placeholder: isNumeric ? "> 0" : "contains" });
    return Object.assign(control, { name: `column${column}`, ariaLabel: `Filter by ${heading.textContent}`, isNumeric, isMenu });
  });

  // The test of a cell's text, or null if what was typed is no filter.
  function testOf({ value, isMenu, isNumeric }) {
    const typed = value.trim().toLowerCase();
    if (!typed || isMenu) return (cell) => !typed || cell === value;
    if (!isNumeric) return (cell) => cell.toLowerCase().includes(typed);
    const [, low, high] = RANGE.exec(typed) ?? [];
    if (low) return (cell) => cell !== "" && Number(cell) >= Number(low) && Number(cell) <= Number(high);
    const [, side, limit] = COMPARISON.exec(typed) ?? COMPARISON.exec(`=${typed}`) ?? [];
    return side ? (cell) => cell !== "" && side.includes("<=>"[Math.sign(cell - limit) + 1]) : null;
  }

  function filter() {
    const { kind, words } = form.elements;
    const [wanted, tests] = [words.value.toLowerCase().split(/\s+/), columns.map((control) => control && testOf(control))];
    for (const { row, cells } of rows) {
      const text = cells.join(" ").toLowerCase();
      const isOfKind = !kind.value || row.dataset.kind === kind.value;
      row.hidden = !(isOfKind && wanted.every((word) => text.includes(word)) && tests.every((test, column) => !test || test(cells[column])));
    }
    columns.forEach((control, column) => control && (control.ariaInvalid = !tests[column]));
    const shown = rows.filter(({ row }) => !row.hidden).length;
    const hint = columns.some((control, column) => control && !tests[column]) ? ". Filter a number as 5, > 0.5 or 1 to 5." : "";
    form.querySelector("output").textContent = `${shown.toLocaleString("en")} of the ${rows.length.toLocaleString("en")} listed rows${hint}`;
  }

  function remember() {
    filter();
    history.replaceState(Object.fromEntries(new FormData(form)), "");
  }

  for (const part of form.querySelectorAll("[hidden]")) part.hidden = false;
  for (const name of ["input", "change"]) form.addEventListener(name, remember);
  // The event comes before the controls are cleared.
  form.addEventListener("reset", () => setTimeout(remember));
  form.addEventListener("submit", (event) => event.preventDefault());
  // The browser's own way to restore a form fires no event, so the form turns that off.
  addEventListener("pageshow", () => {
    for (const [name, value] of Object.entries(history.state ?? {})) if (form.elements[name]) form.elements[name].value = value;
    filter();
  });
  filter();
})();
