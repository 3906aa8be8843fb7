// The summary's tables: they sort, and a name leads to an example on the timeline.

/** Each row with the rows within it, which move with it. */
function asTree(rows) {
  const open = [{ children: [] }];
  for (const row of rows) {
    const node = { row, children: [] };
    open.length = Math.min(open.length, Number(row.dataset.depth) + 1);
    open.at(-1).children.push(node);
    open.push(node);
  }
  return open[0].children;
}

function sortTable(table, heading) {
  const column = heading.cellIndex;
  const [first, second] = column ? ["descending", "ascending"] : ["ascending", "descending"];
  const order = heading.ariaSort === first ? second : first;
  const rising = (one, other) => (column ? one.dataset.value - other.dataset.value : one.textContent.trim().localeCompare(other.textContent.trim()));
  const sign = order === "ascending" ? 1 : -1;
  const sorted = (nodes) =>
    nodes
      .toSorted((one, other) => sign * rising(one.row.cells[column], other.row.cells[column]))
      .flatMap(({ row, children }) => [row, ...sorted(children)]);
  for (const other of heading.parentElement.cells) other.ariaSort = other === heading ? order : null;
  table.tBodies[0].append(...sorted(asTree(table.tBodies[0].rows)));
}

function attachSummary(examples, showSpan) {
  document.querySelectorAll("#summary table").forEach((table, number) => {
    for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortTable(table, heading));
    [...table.tBodies[0].rows].forEach((row, index) => {
      row.style.setProperty("--depth", row.dataset.depth);
      const name = row.querySelector("button");
      name?.addEventListener("click", () => showSpan({ ...examples[number][index], label: `One example of ${name.textContent}` }));
    });
  });
}
