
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
  return element("div", {},
    element("b", {}, violationName(violation)), " ",
    words(
      violation.workload && `on ${violation.workload}`,
      violation.containers?.length && `[${violation.containers.join(", ")}]`,
      violation.enforced === false && "(not enforced)",
    ));
}

function describeDiagnosis({ diagnosis }, tell) {
  return diagnosis && [
    element("p", {}, words("Diagnosis:", diagnosis.cause, diagnosis.path), " ", quiet(diagnosis.detail)),
    violationList(diagnosis.denials, tell),
  ];
}

function violationList(violations, tell) {
  return list(byMessage(violations), (group) =>
    [group.map(describeViolation), verbatim(tell(group[0].message)), group.map((violation) => describeDiagnosis(violation, tell))]);
}

function describeWorkload(workload, tell) {
  const notReached = workload.notReached?.length && `(its pods never reached ${workload.notReached.join(", ")})`;
  return [
    element("b", {}, workload.state), " ", workload.workload, " ",
    quiet(words(workload.needs && `needs: ${workload.needs.replace("-", " ")}`, tell(workload.reason), notReached)),
  ];
}

function describeGap(gap) {
  return [gap.object, " ", quiet(gap.reason)];
}

function differenceSections(cell, tell) {
  return [
    section("Reason", verbatim(tell(cell.reason))),
    section("Missing: expected, but not seen", violationList(cell.missing, (text) => text)),
    section("Unexpected: seen, but not expected", violationList(cell.unexpected, tell)),
    section("Gaps: nothing judged these", list(cell.gaps, describeGap)),
    section("Accepted without being judged", list(cell.accepted, describeGap)),
    section("Missing warnings", violationList(cell.missingWarnings, (text) => text)),
    section("Unexpected warnings", violationList(cell.unexpectedWarnings, tell)),
  ];
}

function observationSections(cell, tell) {
  return [
    section(cell.unexpected?.length ? "Other violations" : "Violations", violationList(without(cell.violations, cell.unexpected), tell)),
    section("Warnings", violationList(without(cell.warnings, cell.unexpectedWarnings), tell)),
    section("Workloads", list(cell.workloads, (workload) => describeWorkload(workload, tell))),
    section("Exempted", violationList(cell.exempted, tell)),
    section("Not checked", list(cell.notChecked, describeGap)),
    section("Privileges", list(cell.product?.privileges, (needed) => `${needed.workload}: ${needed.privilege}`)),
  ];
}

// The cell's own sections have the messages of all its steps, so a step only names its violations.
function describeStep(step, index) {
  const title = step.name ? `${step.name} (${step.action})` : step.action;
  return element("p", {}, `${index + 1}. ${title} `, verdictMark(step.verdict), " ", step.state, " ", quiet([...new Set(step.violations?.map(violationName))].join(", ")));
}

function knownLink(cell) {
  return cell.knownHref ? element("a", { href: cell.knownHref, rel: "noreferrer" }, cell.knownFailure.link) : cell.knownFailure.link;
}

function describeKnownFailure(cell) {
  const known = cell.knownFailure;
  const standings = { excused: "excused", expired: "expired, so it fails the run", "no-longer-happens": "no longer happens, so it fails the run" };
  return known && definitions([
    ["Link", knownLink(cell)],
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
  const closer = element("button", { type: "button" }, "Close");
  closer.addEventListener("click", close);
  const tell = tellerOf(cell);
  // The article takes the focus, so that Space scrolls it and presses no button.
  return element("article", { tabindex: -1, autofocus: "" },
    element("header", {}, element("h2", { id: "details-title" }, cell.id), closer),
    definitions([
      ["Verdict", [verdictMark(cell.verdict), cell.status === "known" && " an excused known failure", cell.flaky && " flaky: it passed on retry"]],
      ["State", cell.state],
      ["Strictest level met", cell.level],
      ["Components", cell.components?.map(componentName).join(", ")],
      ["Charts", cell.product?.charts?.map((chart) => words(componentName(chart), chart.values && `with ${chart.values.join(" + ")}`)).join(", ")],
      ["Policies", cell.product?.policies?.join(", ")],
      ["Platform", cell.platform],
      ["Cluster", words(cell.provider, cell.kubernetes, cell.column.profile, cell.rke2 && `(RKE2 ${cell.rke2})`)],
      ["Judged by", cell.judgedBy?.replace("-", " ")],
      ["Modelled", cell.modelled?.join(", ")],
      ["Time", cell.seconds && `${cell.seconds.toFixed(1)} s`],
      ["Input", cell.input],
    ]),
    differenceSections(cell, tell),
    section("Known failure", describeKnownFailure(cell)),
    section("Rerun", describeCommand(cell.command)),
    observationSections(cell, tell),
    section("Steps", cell.steps?.map(describeStep)),
    element("div", { class: "proofs" },
      section("Controls", list(cell.controls, (control) => [verdictMark(control.verdict), " ", control.name, element("p", {}, quiet(control.message))])),
      section("Benchmark", describeBenchmark(cell.cis))),
    section("Earlier attempts", list(cell.earlier, (attempt, i) =>
      [verdictMark(attempt.verdict), verbatim(tell(attempt.reason)), describeFolder(attempt.artifacts, cell.earlierEvidence[i])])),
    section("Timeline", definitions(cell.timeline?.map((moment) => [`${moment.seconds.toFixed(1)} s`, tell(moment.text)]))),
    section("Images",
      list(cell.imageDigests, (image) => [image.reference, " ", quiet(image.digest)]),
      list(cell.images, (image) => [image.reference, " ", quiet(`from ${image.source}`)])),
    section("Evidence", describeFolder(cell.artifacts, cell.evidence)),
    section(cell.events.cut ? "The end of events.log" : "events.log",
      verbatim(tell(cell.events.text)) || (cell.events.cut && element("p", {}, "It is not in this page. Open the file above."))),
  );
}
