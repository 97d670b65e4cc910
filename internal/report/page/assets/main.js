
const form = document.getElementById("filters");
const counts = document.querySelectorAll("#counts button");
const attention = document.getElementById("attention");
const more = document.getElementById("more");
const dialog = document.getElementById("details");

const searchTexts = data.cells.map((cell) => {
  const violations = [cell.violations, cell.missing, cell.unexpected, cell.warnings, cell.exempted].flatMap((entries) => entries ?? []);
  return [
    cell.id, cell.reason, cell.state, cell.provider, cell.kubernetes, cell.column.profile, cell.modelled, cell.components?.map(componentName),
    violations.map((violation) => [violationName(violation), violation.workload]), cell.workloads?.map((workload) => workload.workload),
  ].flat(2).join(" ").toLowerCase();
});

function matchingIndexes() {
  const { text, verdict, component, kubernetes, profile, provider } = Object.fromEntries(new FormData(form));
  const terms = text.toLowerCase().split(/\s+/);
  return new Set([...data.cells.keys()].filter((i) => {
    const cell = data.cells[i];
    return (!verdict || cell.status === verdict)
      && (!component || cell.components?.some((one) => one.name === component))
      && (!kubernetes || cell.column.kubernetes === kubernetes)
      && (!profile || cell.profiles?.includes(profile))
      && (!provider || cell.provider === provider)
      && terms.every((term) => searchTexts[i].includes(term));
  }));
}

function attentionItem(cell) {
  const maxLength = 200;
  const names = (label, violations) => violations?.length && `${label} ${[...new Set(violations.map(violationName))].join(", ")}`;
  const gist = [cell.reason || cell.earlier?.at(-1)?.reason, names("missing", cell.missing), names("unexpected", cell.unexpected)].filter(Boolean).join(" · ");
  return element("li", {}, mark(cell), element("div", {},
    element("a", { href: fragmentOf(cell) }, cell.id), " ", quiet(gist.length > maxLength ? `${gist.slice(0, maxLength)}…` : gist)));
}

// The list starts short, so that the grid is not pushed out of sight.
function drawAttention(shown) {
  const firstItems = 8, furtherItems = 200;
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

function idInFragment() {
  const encoded = location.hash.slice(fragmentPrefix.length);
  try {
    return decodeURIComponent(encoded);
  } catch {
    return encoded;
  }
}

function closeDetails() {
  dialog.close();
  history.replaceState(null, "", location.href.split("#")[0]);
}

function followFragment() {
  dialog.close();
  if (!location.hash.startsWith(fragmentPrefix)) return;
  const id = idInFragment();
  const cell = data.cells.find((one) => one.id === id);
  if (!cell) {
    document.getElementById("shown").textContent = printable(`This report has no cell ${id}`);
    return;
  }
  dialog.replaceChildren(cellDetails(cell, closeDetails));
  dialog.showModal();
  dialog.scrollTop = 0;
}

function setUpFilters() {
  form.elements.verdict.append(...data.tallies.map((tally) => element("option", { value: tally.status }, tally.label)));
  for (const [name, values] of Object.entries(data.choices)) {
    form.elements[name].append(...(values ?? []).map((value) => element("option", { value }, value)));
  }
  form.addEventListener("input", draw);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("clear").addEventListener("click", () => {
    form.reset();
    draw();
  });
  for (const count of counts) {
    count.addEventListener("click", () => {
      form.elements.verdict.value = form.elements.verdict.value === count.value ? "" : count.value;
      draw();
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
dialog.addEventListener("cancel", closeDetails);
// The article fills the dialog, so only a click on the backdrop has this target.
dialog.addEventListener("click", (event) => event.target === dialog && closeDetails());
addEventListener("hashchange", followFragment);
draw();
followFragment();
