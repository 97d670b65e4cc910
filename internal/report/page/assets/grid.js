
function squareLink(cell, namesProvider) {
  const text = words(markText(cell), namesProvider && cell.provider && `(${cell.provider})`);
  const label = printable(words(cell.status, cell.state, cell.modelled?.length && "modelled", cell.id, cell.provider));
  return element("a", { class: `mark ${cell.status}`, href: fragmentOf(cell.id), tabindex: -1, title: label, "aria-label": label }, text);
}

function tableHead(columns, sideTitle) {
  const minors = [...new Set(columns.map((column) => column.kubernetes))];
  const span = (minor) => columns.filter((column) => column.kubernetes === minor).length;
  return element("thead", {},
    element("tr", {},
      element("th", { class: "side quiet", rowspan: 2, scope: "col" }, sideTitle),
      minors.map((minor) => element("th", { colspan: span(minor), scope: "col" }, minor || "no version"))),
    element("tr", {}, columns.map((column) => element("th", { class: "quiet", scope: "col" }, column.platform || column.profile || "no profile"))));
}

// Rows and columns that the filters have emptied are left out, and so is a table that has none.
function gridTable(table, shown) {
  const rows = table.rows
    .map((row) => ({ ...row, cells: row.squares.map((square) => (square ?? []).filter((i) => shown.has(i)).map((i) => data.cells[i])) }))
    .filter((row) => row.cells.some((square) => square.length > 0));
  if (rows.length === 0) return null;
  const used = [...table.columns.keys()].filter((column) => rows.some((row) => row.cells[column].length > 0));
  const body = element("tbody", {}, rows.map((row) => element("tr", {},
    element("th", { class: "side", scope: "row" }, row.components?.map((component) => [element("b", {}, componentName(component)), " "]), row.case),
    used.map((column) => element("td", {}, row.cells[column].map((cell) => squareLink(cell, row.squares[column].length > 1)))))));

  // A table is one stop for Tab, however many cells it has.
  let stop = body.querySelector("a");
  stop.tabIndex = 0;
  body.addEventListener("focusin", (event) => {
    stop.tabIndex = -1;
    stop = event.target;
    stop.tabIndex = 0;
  });
  body.addEventListener("keydown", moveFocus);

  const head = tableHead(used.map((column) => table.columns[column]), rows.some((row) => row.components) ? "Component and case" : "Case");
  return element("section", {}, element("h3", {}, table.scenario),
    element("div", { class: "scroller" }, element("table", { "aria-label": printable(table.scenario) }, head, body)));
}

function moveFocus(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const link = event.target;
  const square = link.closest("td");
  const linksIn = (node) => [...node.querySelectorAll("a")];
  const inRow = linksIn(square.parentElement);
  // Every row has a link, so going to the nearest one in the next row passes over no row of a sparse table.
  const vertical = (step) => {
    const within = step > 0 ? link.nextElementSibling : link.previousElementSibling;
    const row = event.currentTarget.rows[square.parentElement.sectionRowIndex + step];
    if (within || !row) return within;
    const distance = (other) => Math.abs(other.parentElement.cellIndex - square.cellIndex);
    const candidates = step > 0 ? linksIn(row) : linksIn(row).reverse();
    return candidates.sort((a, b) => distance(a) - distance(b))[0];
  };
  const targets = {
    ArrowLeft: inRow[inRow.indexOf(link) - 1], ArrowRight: inRow[inRow.indexOf(link) + 1],
    ArrowUp: vertical(-1), ArrowDown: vertical(1), Home: inRow[0], End: inRow.at(-1),
  };
  if (Object.hasOwn(targets, event.key)) {
    event.preventDefault();
    targets[event.key]?.focus();
  }
}
