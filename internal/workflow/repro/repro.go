// Package repro turns the messages of a report into a scenario, with the smallest workloads that are refused in the same way.
package repro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// Options has the settings that the report's text does not give.
type Options struct {
	Name string
	// Namespace is for pods whose message names none.
	Namespace string
	// Kubernetes and Profiles take the place of those that the messages suggest.
	Kubernetes string
	Profiles   []string
	// DefaultKubernetes is for a message that any version gives.
	DefaultKubernetes string
}

// Reproduction is a scenario. Its expectations are the report's, and only a run shows whether its workloads meet them.
type Reproduction struct {
	Name  string
	Cases []Case
	// Omitted has the violations for which no workload could be made.
	Omitted []Omission
}

// Case has the workloads whose messages need the same cluster.
type Case struct {
	Name string
	Setting
	Workloads []Workload
	// Fix is for a second case, in which the workloads get through.
	Fix []result.Change
}

// Setting is the cluster, namespace and policy in which a workload is refused.
type Setting struct {
	// Summary says who refuses.
	Summary             string
	Kubernetes, Profile string
	// Gate is a feature gate that the API server needs.
	Gate      string
	Namespace string
	// PinnedPolicy is the namespace's Pod Security "level:version", and UIDRange is its range for SCCs. Either may be empty.
	PinnedPolicy, UIDRange string
	// Policy is patched with Patch, as JSON, before the workloads are deployed. With no patch, it is deleted.
	Policy, Patch string
}

// Workload is the smallest workload that is refused with one message.
type Workload struct {
	Kind, Name string
	Template   corev1.PodTemplateSpec
	// Policy is the Pod Security "level:version" in the report, which the server's refusal must name too.
	Policy string
	// IsCut is set where the report has only a part of the message.
	IsCut    bool
	Expected []violation.Violation
}

// Omission is a part of the report that was not rebuilt.
type Omission struct {
	Line       int
	Violations []violation.Violation
	Reason     string
}

// Build makes a workload for each message that is not a part of another.
func Build(found triage.Report, options Options) Reproduction {
	r := Reproduction{Name: options.Name}
	for i, message := range found.Messages {
		if isCovered(i, found.Messages) {
			continue
		}
		known := r.omitUnknown(message)
		if len(known.Violations) == 0 {
			continue
		}
		setting, template, isRebuilt := rebuild(known)
		if !isRebuilt {
			r.omit(message.Line, known.Violations, "repro has no way to make a workload for a violation from "+string(known.Violations[0].Source))
			continue
		}
		setting.Namespace = cmp.Or(message.Namespace, options.Namespace)
		setting.Kubernetes = cmp.Or(options.Kubernetes, setting.Kubernetes, options.DefaultKubernetes, release.FallbackKubernetes)
		setting.Profile = cmp.Or(strings.Join(options.Profiles, ","), setting.Profile)
		r.add(setting, template, known)
	}
	return r
}

// isCovered reports whether a message was cut, and another has all that it names.
func isCovered(index int, messages []triage.Message) bool {
	message := messages[index]
	for i, other := range messages {
		saysNothing := len(message.Violations) == 1 && message.Violations[0].Rule == violation.Unknown && other.Violations[0].Source == message.Violations[0].Source
		if i != index && message.Cut && (!other.Cut && saysNothing || other.Covers(message) && (!other.Cut || !message.Covers(other) || i < index)) {
			return true
		}
	}
	return false
}

func (r *Reproduction) omitUnknown(message triage.Message) triage.Message {
	isUnknown := func(one violation.Violation) bool { return one.Rule == violation.Unknown }
	unknown := slices.DeleteFunc(slices.Clone(message.Violations), func(one violation.Violation) bool { return !isUnknown(one) })
	r.omit(message.Line, unknown, "the reason is not known, or is cut off")
	message.Violations = slices.DeleteFunc(slices.Clone(message.Violations), isUnknown)
	return message
}

// omit records violations that were not rebuilt, leaving out those that it has recorded before.
func (r *Reproduction) omit(line int, violations []violation.Violation, reason string) {
	violations = slices.DeleteFunc(slices.Clone(violations), func(one violation.Violation) bool {
		return slices.ContainsFunc(r.Omitted, func(earlier Omission) bool {
			return slices.ContainsFunc(earlier.Violations, func(other violation.Violation) bool { return other.Name() == one.Name() })
		})
	})
	if len(violations) > 0 {
		r.Omitted = append(r.Omitted, Omission{Line: line, Violations: violations, Reason: reason})
	}
}

func (r *Reproduction) add(setting Setting, template corev1.PodTemplateSpec, message triage.Message) {
	index := slices.IndexFunc(r.Cases, func(c Case) bool { return c.Setting == setting })
	if index < 0 {
		index = len(r.Cases)
		r.Cases = append(r.Cases, Case{Name: numbered("as-reported", len(r.Cases)+1), Setting: setting})
	}
	kind, name := ownerOf(message, template)
	w := Workload{Kind: kind, Template: template, IsCut: message.Cut}
	for number := 1; w.Name == "" || r.hasFile(w.file()); number++ {
		w.Name = numbered(name, number)
	}
	w.Expected = violation.On(setting.Namespace+"/"+w.Kind+"/"+w.Name, message.Violations)
	if message.Level != "" {
		w.Policy = message.Level + ":" + message.Version
	}
	r.Cases[index].Workloads = append(r.Cases[index].Workloads, w)
}

func (r Reproduction) hasFile(name string) bool {
	return slices.ContainsFunc(r.Cases, func(c Case) bool {
		return slices.ContainsFunc(c.Workloads, func(w Workload) bool { return w.file() == name })
	})
}

func numbered(name string, number int) string {
	if number == 1 {
		return name
	}
	return fmt.Sprintf("%s-%d", name, number)
}

// Expected returns the violations of all of the case's workloads.
func (c Case) Expected() (all []violation.Violation) {
	for _, w := range c.Workloads {
		all = append(all, w.Expected...)
	}
	return all
}

// Gaps lists the workloads whose message is cut.
func (c Case) Gaps() (gaps []result.NotChecked) {
	for _, w := range c.Workloads {
		if w.IsCut {
			gaps = append(gaps, result.NotChecked{Object: w.Expected[0].Workload, Reason: "the report's message is cut, and may have named more"})
		}
	}
	return gaps
}

// Resolve reads the cases back from the generated files, so that the run tests exactly what the user gets.
func (r Reproduction) Resolve() ([]scenario.Case, error) {
	files, err := r.Files()
	if err != nil || len(r.Cases) == 0 {
		return nil, err
	}
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: content}
	}
	scenarios, err := scenariofile.LoadFS(tree)
	if err != nil {
		return nil, err
	}
	return scenariofile.Resolve(scenarios, scenariofile.Overrides{})
}

// AddFixes gives each case the least change that is likely to get its workloads through. With keepPods, those stay as they are.
func (r *Reproduction) AddFixes(keepPods bool) error {
	cases, err := r.Resolve()
	for i := 0; err == nil && i < len(cases); i++ {
		search := fix.Search{Case: cases[i], KeepPods: keepPods}
		r.Cases[i].Fix, err = search.Next(result.Observation{Violations: r.Cases[i].Expected()})
	}
	return err
}
