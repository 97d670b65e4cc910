
function section(title, ...content) {
  return content.flat().some(Boolean) && element("section", {}, element("h3", {}, title), content);
}

function list(entries, describe) {
  return entries?.length > 0 && element("ul", {}, entries.map((entry, i) => element("li", {}, describe(entry, i))));
}

function definitions(pairs) {
  const given = (pairs ?? []).filter(([, value]) => value);
  return given.length > 0 && element("dl", {}, given.map(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));
}

function verbatim(text) {
  return text && element("pre", {}, text);
}

function describeViolation(violation) {
  return [
    element("b", {}, violationName(violation)), " ",
    words(
      violation.workload && `on ${violation.workload}`,
      violation.containers?.length && `[${violation.containers.join(", ")}]`,
      violation.enforced === false && "(not enforced)",
    ),
    verbatim(violation.message),
    violation.diagnosis && element("p", {}, words("Diagnosis:", violation.diagnosis.cause, violation.diagnosis.path), " ", quiet(violation.diagnosis.detail)),
    list(violation.diagnosis?.denials, describeViolation),
  ];
}

function describeWorkload(workload) {
  return [
    element("b", {}, workload.state), " ", workload.workload, " ",
    quiet(words(workload.needs && `needs: ${workload.needs.replace("-", " ")}`, workload.reason, workload.notReached?.length && `(its pods never reached ${workload.notReached.join(", ")})`)),
  ];
}

function describeGap(gap) {
  return [gap.object, " ", quiet(gap.reason)];
}

function differenceSections(outcome) {
  return [
    section("Reason", verbatim(outcome.reason)),
    section("Missing: expected, but not seen", list(outcome.missing, describeViolation)),
    section("Unexpected: seen, but not expected", list(outcome.unexpected, describeViolation)),
    section("Gaps: nothing judged these", list(outcome.gaps, describeGap)),
    section("Accepted without being judged", list(outcome.accepted, describeGap)),
    section("Missing warnings", list(outcome.missingWarnings, describeViolation)),
    section("Unexpected warnings", list(outcome.unexpectedWarnings, describeViolation)),
  ];
}

function observationSections(outcome) {
  return [
    section("Violations", list(outcome.violations, describeViolation)),
    section("Warnings", list(outcome.warnings, describeViolation)),
    section("Workloads", list(outcome.workloads, describeWorkload)),
    section("Exempted", list(outcome.exempted, describeViolation)),
    section("Not checked", list(outcome.notChecked, (entry) => [entry.object, " ", quiet(entry.reason)])),
  ];
}

function describeStep(step, index) {
  const headline = [`${index + 1}. ${step.action} `, verdictMark(step.verdict), " ", step.state];
  const sections = [...differenceSections(step), ...observationSections(step)];
  return sections.some(Boolean) ? element("details", {}, element("summary", {}, headline), sections) : element("p", {}, headline);
}

function describeKnownFailure(cell) {
  const known = cell.knownFailure;
  const standings = { excused: "excused", expired: "expired, so it fails the run", "no-longer-happens": "no longer happens, so it fails the run" };
  return known && definitions([
    ["Link", cell.knownHref ? element("a", { href: cell.knownHref, rel: "noreferrer" }, known.link) : known.link],
    ["Standing", Object.hasOwn(standings, known.standing) ? standings[known.standing] : known.standing],
    ["Last day", known.expires],
  ]);
}

function describeFolder(name, folder) {
  return [
    name && element("p", {}, element("code", {}, name), !folder.files && quiet(" (no files were found beside this report)")),
    list(folder.files, (file) => element("a", { href: file.href }, file.name)),
    folder.more && element("p", {}, `and ${folder.more} more files`),
  ];
}

function describeBenchmark(controls) {
  if (!controls?.length) return null;
  const unmet = controls.filter((control) => control.status === "fail").length;
  return element("details", {},
    element("summary", {}, `${controls[0].benchmark}: ${controls.length} controls, of which ${unmet} fail`),
    list(controls, (control) => [element("b", {}, control.status), ` ${control.id} ${control.title} `, quiet(control.detail)]));
}

function describeCommand(command) {
  if (!command) return null;
  const text = verbatim(command);
  const copy = element("button", { type: "button", "aria-live": "polite" }, "Copy");
  copy.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Selected: copy it with the keyboard";
    }
  });
  return [text, copy];
}

function cellDetails(cell, close) {
  const closer = element("button", { type: "button", autofocus: "" }, "Close");
  closer.addEventListener("click", close);
  return element("article", {},
    element("header", {}, element("h2", { id: "details-title" }, cell.id), closer),
    definitions([
      ["Verdict", [verdictMark(cell.verdict), cell.status === "known" && " an excused known failure", cell.flaky && " flaky: it passed on retry"]],
      ["State", cell.state],
      ["Strictest level met", cell.level],
      ["Components", cell.components?.map(componentName).join(", ")],
      ["Cluster", words(cell.provider, cell.kubernetes, cell.column.profile, cell.rke2 && `(RKE2 ${cell.rke2})`)],
      ["Judged by", cell.judgedBy?.replace("-", " ")],
      ["Modelled", cell.modelled?.join(", ")],
      ["Time", cell.seconds && `${cell.seconds.toFixed(1)} s`],
      ["Input", cell.input],
    ]),
    differenceSections(cell),
    section("Known failure", describeKnownFailure(cell)),
    section("Rerun", describeCommand(cell.command)),
    observationSections(cell),
    section("Controls", list(cell.controls, (control) => [verdictMark(control.verdict), " ", control.name, element("p", {}, quiet(control.message))])),
    section("Benchmark", describeBenchmark(cell.cis)),
    section("Steps", cell.steps?.map(describeStep)),
    section("Earlier attempts", list(cell.earlier, (attempt, i) =>
      [verdictMark(attempt.verdict), verbatim(attempt.reason), describeFolder(attempt.artifacts, cell.earlierEvidence[i])])),
    section("Timeline", definitions(cell.timeline?.map((moment) => [`${moment.seconds.toFixed(1)} s`, moment.text]))),
    section("Images",
      list(cell.imageDigests, (image) => [image.reference, " ", quiet(image.digest)]),
      list(cell.images, (image) => [image.reference, " ", quiet(`from ${image.source}`)])),
    section("Evidence", describeFolder(cell.artifacts, cell.evidence)),
    section(cell.events.cut ? "The end of events.log" : "events.log",
      verbatim(cell.events.text) || (cell.events.cut && element("p", {}, "It is not in this page. Open the file above."))),
  );
}
