// A search reads the text that the page draws for a cell, so nothing that a cell shows can be missing from it.

const searchTexts = new Map();

function searchTextOf(cell) {
  if (!searchTexts.has(cell)) {
    const details = cellDetails(cell, null);
    const whole = details.textContent;
    details.querySelector(".proofs").remove();
    const label = data.tallies.find((tally) => tally.status === cell.status).label;
    const overview = words(attentionItem(cell).textContent, label, cell.column.platform);
    searchTexts.set(cell, { own: words(overview, details.textContent).toLowerCase(), whole: words(overview, whole).toLowerCase() });
  }
  return searchTexts.get(cell);
}

// The controls name the same rules in every cell. They count only for words that no cell has elsewhere.
function search(indexes, text) {
  const terms = text.toLowerCase().split(/\s+/).filter(Boolean);
  const having = (part) => indexes.filter((i) => terms.every((term) => searchTextOf(data.cells[i])[part].includes(term)));
  const found = having("own");
  return found.length > 0 ? found : having("whole");
}

function matchingIndexes() {
  const { text, verdict, component, kubernetes, profile, provider } = Object.fromEntries(new FormData(form));
  const chosen = [...data.cells.keys()].filter((i) => {
    const cell = data.cells[i];
    return (!verdict || cell.status === verdict)
      && (!component || cell.components?.some((one) => one.name === component))
      && (!kubernetes || cell.column.kubernetes === kubernetes)
      && (!profile || cell.profiles?.includes(profile))
      && (!provider || cell.provider === provider);
  });
  return new Set(search(chosen, text));
}
