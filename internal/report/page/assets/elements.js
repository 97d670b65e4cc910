"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const symbols = new Map(data.tallies.map((tally) => [tally.status, tally.symbol]));

// Shows the characters that would hide or reorder the text around them.
function printable(text) {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (char) => `\\u${char.codePointAt(0).toString(16).padStart(4, "0")}`);
}

// All content goes through here, and a string only ever becomes a text node. Children that are empty are dropped.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child) node.append(typeof child === "string" ? printable(child) : child);
  }
  return node;
}

function quiet(text) {
  return text && element("span", { class: "quiet" }, text);
}

function words(...parts) {
  return parts.filter(Boolean).join(" ");
}

function componentName(component) {
  return words(component.name, component.version);
}

function violationName(violation) {
  return violation.source ? `${violation.source}/${violation.rule ?? ""}` : "warning";
}

// A clean pass is the usual thing, so it alone goes without a word for its status.
function markText(cell) {
  const status = cell.status === "pass" && cell.state ? "" : cell.status;
  return words(symbols.get(cell.status), [status, cell.state].filter(Boolean).join(": "), cell.level && `(meets ${cell.level})`, cell.modelled?.length && "†");
}

function mark(cell) {
  return element("span", { class: `mark ${cell.status}` }, markText(cell));
}

function verdictMark(verdict) {
  return element("span", { class: `mark ${symbols.has(verdict) ? verdict : "error"}` }, words(symbols.get(verdict), verdict));
}
