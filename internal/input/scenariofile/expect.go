package scenariofile

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

func expectableStates() []result.State {
	return []result.State{result.Admitted, result.Blocked, result.Ready}
}

// resolve checks an expectation. A missing one is reported at the case or step that owns it.
func (e expectSource) resolve(owner yamlfile.Position) (*verdict.Expectation, error) {
	if e.isEmpty() {
		return &verdict.Expectation{}, cmp.Or(e.Position, owner).Errorf(
			"the expectation is empty; under expect, list the violations or set state to admitted or ready")
	}
	expectation := &verdict.Expectation{State: result.State(e.State.Value), Workloads: yamlfile.Values(e.Workloads)}
	faults := []error{e.checkState()}
	for _, workload := range e.Workloads {
		faults = append(faults, checkWorkload(workload))
	}
	for _, entry := range e.Violations {
		expectation.Violations = append(expectation.Violations, entry.value())
		faults = append(faults, entry.check())
	}
	var err error
	if expectation.StableFor, err = readDuration(e.StableFor); e.StableFor.IsSet() && !expectation.NeedsRunningPods() {
		err = e.StableFor.Errorf("no pod has to run for this expectation; set state: ready, or remove stableFor")
	}
	faults = append(faults, err)
	if e.Warnings != nil {
		expectation.Warnings = []violation.Violation{}
	}
	for _, node := range e.Warnings {
		warning, err := readWarning(node)
		expectation.Warnings = append(expectation.Warnings, warning)
		faults = append(faults, err)
	}
	return expectation, errors.Join(faults...)
}

func (e expectSource) isEmpty() bool {
	return !e.State.IsSet() && len(e.Violations) == 0 && len(e.Warnings) == 0
}

// checkState refuses an expectation that nothing could meet.
func (e expectSource) checkState() error {
	state := result.State(e.State.Value)
	// A denial that a permissive kernel only logs does not stop a workload.
	blocks := slices.ContainsFunc(e.Violations, func(v violationSource) bool { return v.Source.Value != string(violation.SELinux) })
	switch {
	case state == "":
		return nil
	case !slices.Contains(expectableStates(), state):
		return e.State.Wrap(suggest.Unknown("state", e.State.Value, expectableStates()))
	case state == result.Blocked && len(e.Violations) == 0:
		return e.State.Errorf("the expectation is empty: blocked by what? List the violations")
	case state != result.Blocked && blocks:
		return e.State.Errorf("a case with violations is blocked, not %s; remove the state or the violations", state)
	default:
		return nil
	}
}

func readWarning(node yamlfile.Node) (violation.Violation, error) {
	if node.Kind == yamlfile.Scalar {
		return violation.Violation{Message: node.Value}, nil
	}
	entry, err := yamlfile.Decode[violationSource](node)
	if err != nil {
		return violation.Violation{}, err
	}
	if entry.Message.IsSet() && !entry.Source.IsSet() && !entry.Rule.IsSet() {
		return entry.value(), checkWorkload(entry.Workload)
	}
	return entry.value(), entry.check()
}

func (v violationSource) value() violation.Violation {
	containers := yamlfile.Values(v.Containers)
	slices.Sort(containers)
	entry := violation.Violation{
		Source: violation.Source(v.Source.Value), Rule: v.Rule.Value,
		Workload: v.Workload.Value, Containers: containers, Message: v.Message.Value,
	}
	if enforced, err := yamlfile.Decode[bool](v.Enforced); err == nil && v.Enforced.IsSet() {
		entry.Enforced = &enforced
	}
	if v.Diagnosis.IsSet() {
		entry.Diagnosis = &violation.Diagnosis{Cause: violation.Cause(v.Diagnosis.Value)}
	}
	return entry
}

// checkDenial checks the keys that only a denial by SELinux has.
func (v violationSource) checkDenial() error {
	causes := []violation.Cause{violation.HiddenDenial, violation.FileModes}
	switch isSilent := v.Rule.Value == selinux.SilentDenial; {
	case v.Enforced.IsSet() && (v.Source.Value != string(violation.SELinux) || isSilent):
		return v.Enforced.Errorf("only a denial that SELinux has logged is enforced or not; remove this key")
	case v.Diagnosis.IsSet() && !isSilent:
		return v.Diagnosis.Errorf("only a %s has a diagnosis; remove this key", selinux.SilentDenial)
	case v.Diagnosis.IsSet() && !slices.Contains(causes, violation.Cause(v.Diagnosis.Value)):
		return v.Diagnosis.Wrap(suggest.Unknown("diagnosis", v.Diagnosis.Value, causes))
	default:
		_, err := yamlfile.Decode[bool](v.Enforced)
		return err
	}
}

func (v violationSource) check() error {
	source := violation.Source(v.Source.Value)
	switch known := rules.RuleIDs(source); {
	case !v.Source.IsSet() || !v.Rule.IsSet():
		return v.Position.Errorf("this entry needs a source and a rule, such as source: psa and rule: runAsNonRoot")
	case !slices.Contains(rules.Sources(), source):
		return v.Source.Wrap(suggest.Unknown("source", v.Source.Value, rules.Sources()))
	case known != nil && !slices.Contains(known, v.Rule.Value):
		return v.Rule.Wrap(suggest.Unknown(string(source)+" rule", v.Rule.Value, known))
	case source == violation.CIS && !cisRulePattern.MatchString(v.Rule.Value):
		return v.Rule.Wrap(suggest.Unknown("cis rule", v.Rule.Value, []string{"profile", "etcd-user", "sysctl:DOTTED.NAME"}))
	case source == violation.SELinux && !selinuxRulePattern.MatchString(v.Rule.Value):
		return v.Rule.Wrap(suggest.Unknown("selinux rule", v.Rule.Value, []string{"silent-denial", "SOURCETYPE:TARGETTYPE:CLASS:PERMISSION"}))
	case v.Rule.Value == violation.Unknown && !v.Message.IsSet():
		return v.Rule.Errorf("the rule unknown matches only with a message; add the text that the refusal must contain")
	case v.Containers != nil && len(v.Containers) == 0:
		return v.Position.Errorf("containers is empty; name the containers, or leave the key out")
	default:
		return errors.Join(checkWorkload(v.Workload), v.checkDenial())
	}
}

var (
	cisRulePattern     = regexp.MustCompile(`^(?:profile|etcd-user|unknown|sysctl:\w+(?:\.[\w-]+)+)$`)
	selinuxRulePattern = regexp.MustCompile(`^(?:silent-denial|unknown|[\w.]+(?::[\w.]+){3})$`)
	workloadPattern    = regexp.MustCompile(`^(?:[^/\s]+/)?[A-Z]\w*/[^/\s]+$`)
)

func checkWorkload(id yamlfile.String) error {
	if id.IsSet() && !workloadPattern.MatchString(id.Value) {
		return id.Errorf("%q is not a workload; write namespace/Kind/name, such as app/Deployment/web", id.Value)
	}
	return nil
}

// checkExpect refuses a blank expect in a case or a step. The key may be absent.
func checkExpect(owner yamlfile.Node) error {
	for _, field := range owner.Fields {
		if field.Key == "expect" && (!field.Value.IsSet() || field.Value.Kind == yamlfile.List && len(field.Value.Items) == 0) {
			return field.Errorf("the expectation is empty; fill it in or remove it")
		}
	}
	faults := []error{checkNotBlank(owner.Get("expect"))}
	for _, alternative := range owner.Get("expect").Items {
		faults = append(faults, checkNotBlank(alternative))
	}
	return errors.Join(faults...)
}
