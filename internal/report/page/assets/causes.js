// One refusal is in many parts of a result: in each of its violations, in its step, in the reason and in the events.

// The words before "is forbidden" name one pod, and differ between two attempts of a controller.
function causeIn(message) {
  return message.split("is forbidden: ").at(-1).trim();
}

// Returns a function that gives back a text, with each cause that it has already been given left out.
function tellerOf(cell) {
  const minLength = 20;
  const outcomes = [cell, ...(cell.steps ?? [])];
  const violations = outcomes.flatMap((outcome) => [outcome.violations, outcome.unexpected, outcome.warnings, outcome.exempted].flatMap((found) => found ?? []));
  const texts = [...violations.map((violation) => violation.message), ...outcomes.flatMap((outcome) => outcome.workloads ?? []).map((workload) => workload.reason)];
  const causes = [...new Set(texts.filter(Boolean).map(causeIn))].filter((cause) => cause.length >= minLength).sort((a, b) => b.length - a.length);
  const told = new Set();
  const tellOnce = (cause) => {
    const isNew = !told.has(cause);
    told.add(cause);
    return isNew ? cause : "(as above)";
  };
  // The longest cause goes first, and one that is a part of it is not looked for in there.
  const tell = (text, [cause, ...shorter]) => cause === undefined ? text
    : text.split(cause).map((part, i) => (i > 0 ? tellOnce(cause) : "") + tell(part, shorter)).join("");
  return (text) => text && tell(text, causes.filter((cause) => text.includes(cause)));
}

// Returns the violations in groups that have the same message.
function byMessage(violations) {
  const groups = new Map();
  for (const violation of violations ?? []) {
    const key = violation.message || violation;
    groups.set(key, [...(groups.get(key) ?? []), violation]);
  }
  return [...groups.values()];
}

function without(entries, others) {
  const known = new Set((others ?? []).map((other) => JSON.stringify(other)));
  return entries?.filter((entry) => !known.has(JSON.stringify(entry)));
}
