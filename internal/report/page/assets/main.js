
const counts = document.querySelectorAll("#counts button");
const attention = document.getElementById("attention");
const more = document.getElementById("more");
const dialog = document.getElementById("details");
const notice = document.getElementById("notice");

function attentionItem(cell) {
  const maxLength = 200;
  const names = (label, violations) => violations?.length && `${label} ${[...new Set(violations.map(violationName))].join(", ")}`;
  const gist = [cell.reason || cell.earlier?.at(-1)?.reason, names("missing", cell.missing), names("unexpected", cell.unexpected)].filter(Boolean).join(" · ");
  return element("li", {}, mark(cell), element("div", {},
    element("a", { href: fragmentOf(cell.id) }, cell.id), " ", quiet(gist.length > maxLength ? `${gist.slice(0, maxLength)}…` : gist),
    cell.knownFailure && element("p", { class: "known-failure" }, "Known failure: ", knownLink(cell), `· last day ${cell.knownFailure.expires}`)));
}

// The list starts short, so that the grid is not pushed out of sight.
function drawAttention(shown, firstItems = 8) {
  const furtherItems = 200;
  const waiting = data.tallies.filter((tally) => tally.status !== "pass").flatMap((tally) => tally.indexes ?? []).filter((i) => shown.has(i));
  const items = attention.querySelector("ul");
  const append = (count) => {
    const added = waiting.splice(0, count).map((i) => attentionItem(data.cells[i]));
    items.append(...added);
    more.hidden = waiting.length === 0;
    more.textContent = waiting.length > furtherItems ? `Show ${furtherItems} of ${waiting.length} more` : `Show ${waiting.length} more`;
    return added;
  };
  attention.hidden = waiting.length === 0;
  items.replaceChildren();
  append(firstItems);
  more.onclick = () => append(furtherItems)[0].querySelector("a").focus();
}

function draw() {
  const shown = matchingIndexes();
  document.getElementById("shown").textContent = `${shown.size} of ${data.cells.length} shown`;
  for (const count of counts) {
    count.setAttribute("aria-pressed", count.value === form.elements.verdict.value);
  }
  drawAttention(shown);
  const tables = data.tables.map((table) => gridTable(table, shown));
  document.getElementById("grid").replaceChildren(element("div", {}, shown.size > 0 ? tables : element("p", {}, "No cell matches.")));
}

// Opening and closing a cell are each a step in the history. A filter only changes the present step.
function closeDetails() {
  history.pushState(null, "", fragmentOf());
  showCell(null);
}

function changeFilters() {
  history.replaceState(null, "", fragmentOf());
  showCell(null);
  draw();
}

function showCell(id) {
  const cell = data.cells.find((one) => one.id === id);
  dialog.close();
  notice.hidden = !id || Boolean(cell);
  notice.textContent = notice.hidden ? "" : printable(`This report has no cell ${id}`);
  if (cell) {
    dialog.replaceChildren(cellDetails(cell, closeDetails));
    dialog.showModal();
    dialog.scrollTop = 0;
  }
}

function followAddress() {
  if (takeFiltersFromAddress()) draw();
  showCell(viewInAddress().get("cell"));
}

// A drag that starts in the text and ends on the backdrop also counts as a click on the dialog.
function setUpDialog() {
  let isPressedOnBackdrop = false;
  dialog.addEventListener("pointerdown", (event) => {
    // The article fills the dialog, so only the backdrop and the scroll bar have this target.
    isPressedOnBackdrop = event.target === dialog && event.clientX < dialog.getBoundingClientRect().left;
  });
  dialog.addEventListener("click", (event) => isPressedOnBackdrop && event.target === dialog && closeDetails());
  dialog.addEventListener("cancel", closeDetails);
}

function setUpFilters() {
  form.elements.verdict.append(...data.tallies.map((tally) => element("option", { value: tally.status }, tally.label)));
  for (const [name, values] of Object.entries(data.choices)) {
    form.elements[name].append(...(values ?? []).map((value) => element("option", { value }, value)));
  }
  form.addEventListener("input", changeFilters);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("clear").addEventListener("click", () => {
    form.reset();
    changeFilters();
  });
  for (const count of counts) {
    count.addEventListener("click", () => {
      form.elements.verdict.value = form.elements.verdict.value === count.value ? "" : count.value;
      changeFilters();
    });
  }
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !dialog.open && event.target !== form.elements.text) {
      event.preventDefault();
      form.elements.text.focus();
    }
  });
}

setUpFilters();
setUpDialog();
addEventListener("hashchange", followAddress);
// Paper has no button for more.
addEventListener("beforeprint", () => drawAttention(matchingIndexes(), Infinity));
addEventListener("afterprint", () => drawAttention(matchingIndexes()));
takeFiltersFromAddress();
draw();
followAddress();
