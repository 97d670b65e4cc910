// Package repro turns the messages of a report into a scenario, with the smallest workloads that are refused in the same way.
package repro

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/fstest"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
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
	// Policies are the reporter's, as far as the user has them.
	Policies []manifest.Object
}

// Reproduction is a scenario. Its expectations are the report's, and only a run shows whether its workloads meet them.
type Reproduction struct {
	Name  string
	Cases []Case
	// Omitted has the violations for which no workload could be made.
	Omitted []Omission
	// Policies are those of the user's that the report names, and what they need.
	Policies []manifest.Object
	messages []triage.Message
}

func (r Reproduction) comparer() comparer {
	return comparer{policies: r.Policies, messages: r.messages}
}

// Case has the workloads whose messages need the same cluster.
type Case struct {
	Name string
	Setting
	Workloads []Workload
	// HostFaults keep the node itself from starting. Such a case has no workload.
	HostFaults []violation.Violation
	Node       Node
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
	// PinnedPolicy is the namespace's Pod Security "level:version". UIDRange and Level are its ranges for SCCs. Each may be empty.
	PinnedPolicy, UIDRange, Level string
	// Policy is patched with Patch, as JSON, before the workloads are deployed. With no patch, it is deleted.
	Policy, Patch string
	// Grant is an SCC that the namespace's account may use besides the default.
	Grant        string
	HasPolicies  bool
	IsPermissive bool
	// ShowsHidden turns SELinux's dontaudit rules off.
	ShowsHidden bool
	RKE2        RKE2
}

// Node is what the nodes must have for a refusal.
type Node struct {
	Sysctls map[string]string
	Files   map[string]File
	// Module has the statements of an SELinux module.
	Module []string
}

// File is a file on a node or, if its path ends in a slash, a folder.
type File struct {
	Mode    string `yaml:"mode"`
	Label   string `yaml:"label"`
	Content string `yaml:"content,omitempty"`
}

func (n Node) with(more Node) Node {
	all := Node{Sysctls: map[string]string{}, Files: map[string]File{}}
	for _, one := range []Node{n, more} {
		maps.Copy(all.Sysctls, one.Sysctls)
		maps.Copy(all.Files, one.Files)
		all.Module = slices.Concat(all.Module, slices.DeleteFunc(slices.Clone(one.Module), func(line string) bool { return slices.Contains(all.Module, line) }))
	}
	return all
}

// Workload is the smallest workload that is refused with one message.
type Workload struct {
	Kind, Name string
	Template   corev1.PodTemplateSpec
	// Details has, by a violation's rule, the parts of the report's message that the cluster's must have too.
	Details map[string][]string
	// Assumption is what the report leaves open, and the workload settles.
	Assumption string
	// Cure is a fix that only the way in which the workload was made can give.
	Cure *Cure
	// IsCut is set where the report has only a part of the message.
	IsCut    bool
	Expected []violation.Violation
}

// Cure is a fix, with the pod or the node's files as they are after it.
type Cure struct {
	result.Change
	Template *corev1.PodTemplateSpec
	Files    map[string]File
}

// Omission is a part of the report that was not rebuilt.
type Omission struct {
	Line       int
	Violations []violation.Violation
	Reason     string
	// Setting is where the user's own workload could show it. It is the zero value if there is no such cluster.
	Setting Setting
}

// Build makes a workload for each message that is not a part of another.
func Build(found triage.Report, options Options) Reproduction {
	r := Reproduction{Name: options.Name, messages: found.Messages}
	messages := joinLogged(found.Messages)
	for i, message := range messages {
		if isCovered(i, messages) {
			continue
		}
		known := r.omitUnknown(message)
		if len(known.Violations) == 0 {
			continue
		}
		made := rebuild(known, found.Clues, options.Policies)
		if made.Profile != "" {
			made.Setting = options.override(made.Setting, message)
		}
		if made.obstacle != "" {
			r.omit(Omission{Line: message.Line, Violations: known.Violations, Reason: made.obstacle, Setting: made.Setting})
			continue
		}
		r.add(made, known)
	}
	r.Policies = namedPolicies(options.Policies, r.expected())
	return r
}

func (o Options) override(setting Setting, message triage.Message) Setting {
	if o.Kubernetes != "" {
		setting.RKE2.Version = ""
	}
	setting.Namespace = cmp.Or(message.Namespace, o.Namespace)
	setting.Kubernetes = cmp.Or(o.Kubernetes, setting.Kubernetes, o.DefaultKubernetes, release.FallbackKubernetes)
	setting.Profile = cmp.Or(strings.Join(o.Profiles, ","), setting.Profile)
	return setting
}

func (r Reproduction) expected() (all []violation.Violation) {
	for _, c := range r.Cases {
		all = append(all, c.Expected()...)
	}
	return all
}

// isCovered reports whether a message was cut, and another may be the whole of it.
func isCovered(index int, messages []triage.Message) bool {
	message := messages[index]
	for i, other := range messages {
		if i != index && message.Cut && other.Covers(message) && (!other.Cut || !message.Covers(other) || i < index) {
			return true
		}
	}
	return false
}

func (r *Reproduction) omitUnknown(message triage.Message) triage.Message {
	isUnknown := func(one violation.Violation) bool { return one.Rule == violation.Unknown }
	unknown := slices.DeleteFunc(slices.Clone(message.Violations), func(one violation.Violation) bool { return !isUnknown(one) })
	r.omit(Omission{Line: message.Line, Violations: unknown, Reason: "the reason is not known, or is cut off"})
	message.Violations = slices.DeleteFunc(slices.Clone(message.Violations), isUnknown)
	return message
}

// omit records violations that were not rebuilt, leaving out those that it has recorded before.
func (r *Reproduction) omit(omission Omission) {
	omission.Violations = slices.DeleteFunc(slices.Clone(omission.Violations), func(one violation.Violation) bool {
		isSame := func(other violation.Violation) bool { return r.comparer().gives(other, one) }
		return slices.ContainsFunc(r.Omitted, func(earlier Omission) bool {
			// Where the user's own workload can be tried, each detail counts.
			return hasRule(earlier.Violations, one) && (omission.Setting.Profile == "" || slices.ContainsFunc(earlier.Violations, isSame))
		})
	})
	if len(omission.Violations) > 0 {
		r.Omitted = append(r.Omitted, omission)
	}
}

func hasRule(violations []violation.Violation, one violation.Violation) bool {
	return slices.ContainsFunc(violations, func(other violation.Violation) bool { return other.Name() == one.Name() })
}

func (r *Reproduction) add(made rebuilt, message triage.Message) {
	index := slices.IndexFunc(r.Cases, func(c Case) bool { return c.Setting == made.Setting })
	if index < 0 {
		index = len(r.Cases)
		r.Cases = append(r.Cases, Case{Name: numbered("as-reported", len(r.Cases)+1), Setting: made.Setting})
	}
	c := &r.Cases[index]
	c.Node = c.Node.with(made.node)
	if made.pod == nil {
		c.HostFaults = violation.Set(slices.Concat(c.HostFaults, message.Violations))
		return
	}
	w := Workload{Template: made.pod.Finish(), IsCut: message.Cut, Details: made.details, Assumption: made.assumption, Cure: made.cure}
	kind, name := ownerOf(message, w.Template)
	w.Kind = cmp.Or(made.kind, kind)
	for number := 1; w.Name == "" || r.hasFile(w.file()); number++ {
		w.Name = numbered(name, number)
	}
	w.Expected = violation.On(made.Namespace+"/"+w.Kind+"/"+w.Name, message.Violations)
	c.Workloads = append(c.Workloads, w)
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

// Expected returns the violations of the case's node and of all of its workloads.
func (c Case) Expected() []violation.Violation {
	all := slices.Clone(c.HostFaults)
	for _, w := range c.Workloads {
		all = append(all, w.Expected...)
	}
	return all
}

// gaps lists the workloads whose message is cut, or leaves something open.
func (c Case) gaps() (gaps []result.NotChecked) {
	for _, w := range c.Workloads {
		if w.IsCut {
			gaps = append(gaps, result.NotChecked{Object: w.Expected[0].Workload, Reason: "the report's message is cut, and may have named more"})
		}
		if w.Assumption != "" {
			gaps = append(gaps, result.NotChecked{Object: w.Expected[0].Workload, Reason: w.Assumption})
		}
	}
	return slices.Concat(gaps, uncompared(c.Expected()))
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
