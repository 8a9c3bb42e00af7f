"use strict";
// A table of rules that grows by its buttons, or by pasting from a spreadsheet.
{
  const grid = document.getElementById("grid");
  const FIXED = 2; // the columns of names and priors

  function rename() {
    for (const row of grid.rows) {
      for (const cell of row.cells) {
        const column = cell.cellIndex - FIXED + 1;
        const what = ["Name", "Prior"][cell.cellIndex] ?? `Label for type ${column}`;
        cell.querySelector("input").ariaLabel = row.rowIndex ? `${what} of rule ${row.rowIndex}` : `Type ${column}`;
      }
    }
    grid.closest("form").elements.width.value = grid.rows[0].cells.length;
  }

  function appendBlank(parent) {
    const copy = parent.appendChild(parent.lastElementChild.cloneNode(true));
    for (const input of copy.querySelectorAll("input")) input.value = "";
    return copy.querySelector("input");
  }
  const addRule = () => appendBlank(grid.tBodies[0]);
  const addType = () => [...grid.rows].map(appendBlank)[0];

  document.addEventListener("click", ({ target }) => {
    const added = { rule: addRule, type: addType }[target.dataset.add]?.();
    if (!added) return;
    rename();
    added.focus();
  });

  grid.addEventListener("paste", (event) => {
    const lines = event.clipboardData.getData("text").replace(/(\r?\n)+$/, "").split(/\r?\n/).map((line) => line.split("\t"));
    if (lines.length === 1 && lines[0].length === 1) return;
    event.preventDefault();
    const { cellIndex: left, parentElement: { rowIndex } } = event.target.closest("td, th");
    // A table that is pasted with its header goes in from the top.
    const top = left === 0 && lines[0][1]?.trim().toLowerCase() === "prior" ? 0 : rowIndex;
    while (grid.rows.length < top + lines.length) addRule();
    while (grid.rows[0].cells.length < left + Math.max(...lines.map((cells) => cells.length))) addType();
    lines.forEach((cells, down) => cells.forEach((text, across) => {
      const input = grid.rows[top + down].cells[left + across].querySelector("input");
      if (input.type !== "hidden") input.value = text;
    }));
    rename();
  });
  rename();
}
