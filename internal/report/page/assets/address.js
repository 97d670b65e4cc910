// The fragment holds the whole view: the filters, and the open cell. A link, a reload and the button Back all restore it from there.

const form = document.getElementById("filters");

function viewInAddress() {
  // A plus sign is a part of many ids, and does not stand for a space.
  return new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
}

// Returns the fragment for the present filters, with the cell of that id open. Without an id, no cell is open.
function fragmentOf(id) {
  const given = [["cell", id], ...new FormData(form)].filter(([, value]) => value);
  return `#${given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&")}`;
}

// Sets the filters as the address has them, and reports whether that has changed any.
function takeFiltersFromAddress() {
  const before = fragmentOf();
  const view = viewInAddress();
  for (const field of form.querySelectorAll("[name]")) {
    field.value = view.get(field.name) ?? "";
    // A list has no value if the address names one that this report lacks.
    if (field.selectedIndex === -1) field.selectedIndex = 0;
  }
  return fragmentOf() !== before;
}
