"use strict";
// Sorts a table by the column whose heading is chosen. Empty cells go last in either order.
const collator = new Intl.Collator("en", { numeric: true });
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const ascending = heading.getAttribute("aria-sort") !== "ascending";
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const compare = heading.classList.contains("numeric")
      ? (a, b) => a.dataset.value - b.dataset.value
      : (a, b) => collator.compare(a.textContent, b.textContent);
    const body = heading.closest("table").tBodies[0];
    const cells = Array.from(body.rows, (row) => row.cells[heading.cellIndex]);
    cells.sort((a, b) => {
      if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
      return ascending ? compare(a, b) : compare(b, a);
    });
    body.replaceChildren();
    for (const cell of cells) body.append(cell.parentElement);
  });
}
