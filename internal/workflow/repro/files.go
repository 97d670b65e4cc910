package repro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

// ScenarioFile is the name of a reproduction's scenario file.
const ScenarioFile = "scenario.yaml"

// The types below are the part of the scenario format that a reproduction needs.

type scenarioFile struct {
	APIVersion string      `yaml:"apiVersion"`
	Kind       string      `yaml:"kind"`
	Name       string      `yaml:"name"`
	Summary    string      `yaml:"summary"`
	Cases      []caseEntry `yaml:"cases"`
}

type caseEntry struct {
	Name    string       `yaml:"name"`
	Summary string       `yaml:"summary"`
	Cluster clusterEntry `yaml:"cluster"`
	Step    stepEntry    `yaml:",inline"`
	Steps   []stepEntry  `yaml:"steps,omitempty"`
}

type clusterEntry struct {
	Kubernetes       string     `yaml:"kubernetes"`
	Profile          []string   `yaml:"profile,flow"`
	ExemptNamespaces []string   `yaml:"exemptNamespaces,flow,omitempty"`
	RKE2             *yaml.Node `yaml:"rke2,omitempty"`
}

type stepEntry struct {
	Patch  *patchEntry   `yaml:"patch,omitempty"`
	Delete *patchEntry   `yaml:"delete,omitempty"`
	Deploy []deployEntry `yaml:"deploy,omitempty"`
	Expect *expectEntry  `yaml:"expect,omitempty"`
}

type deployEntry struct {
	Manifest  string       `yaml:"manifest"`
	Namespace string       `yaml:"namespace,omitempty"`
	Patches   []patchEntry `yaml:"patches,omitempty"`
}

type patchEntry struct {
	Object string     `yaml:"object"`
	With   *yaml.Node `yaml:"with,omitempty"`
}

type expectEntry struct {
	State      result.State         `yaml:"state,omitempty"`
	Violations []scenariofile.Entry `yaml:"violations,omitempty"`
}

// Files returns the scenario and what it names, by file name.
func (r Reproduction) Files() (map[string][]byte, error) {
	w := &writer{files: map[string][]byte{}}
	file := scenarioFile{APIVersion: resultfile.APIVersion, Kind: "Scenario", Name: r.Name}
	var summaries []string
	for _, c := range r.Cases {
		summaries = append(summaries, c.summary())
		file.Cases = append(file.Cases, w.asReported(c))
		if len(c.Fix) > 0 {
			file.Cases = append(file.Cases, w.fixed(c))
		}
	}
	file.Summary = strings.Join(summaries, " ")
	text, err := yamlfile.Encode(file)
	w.files[ScenarioFile] = text
	return w.files, errors.Join(w.fault, err)
}

func (c Case) summary() string {
	var names []string
	for _, w := range c.Workloads {
		names = append(names, w.Name)
	}
	return c.Summary + " refuses " + strings.Join(names, " and ") + "."
}

// fixedName returns the name of the second case, which has the fix.
func (c Case) fixedName() string {
	return strings.Replace(c.Name, "as-reported", "fixed", 1)
}

func (w Workload) file() string {
	return w.Name + "." + strings.ToLower(w.Kind) + ".yaml"
}

// writer collects the files of a reproduction, and the first error in encoding them.
type writer struct {
	files map[string][]byte
	fault error
}

func (w *writer) toYAML(content []byte) *yaml.Node {
	node, err := yamlfile.FromJSON(content)
	w.fault = cmp.Or(w.fault, err)
	return node
}

func (w *writer) addManifest(name string, object runtime.Object) {
	content, err := json.Marshal(object)
	w.fault = cmp.Or(w.fault, err)
	node := w.toYAML(content)
	yamlfile.Remove(node, "status")
	w.files[name], err = yamlfile.Encode(yamlfile.WithoutEmpty(node, "resources", "strategy", "updateStrategy", "metadata", "spec"))
	w.fault = cmp.Or(w.fault, err)
}

func (w *writer) asReported(c Case) caseEntry {
	expect := &expectEntry{}
	var rules []string
	for _, workload := range c.Workloads {
		for _, one := range workload.Expected {
			expect.Violations = append(expect.Violations, scenariofile.EntryFor(one, workload.Policy))
			rules = append(rules, one.Rule)
		}
	}
	summary := "It is refused for " + strings.Join(sorted.Set(rules), ", ") + "."
	if len(c.Gaps()) > 0 {
		summary += " The report's message is cut, and may have named more."
	}
	return w.entry(c, c.Name, summary, stepEntry{Deploy: w.deploy(c, nil), Expect: expect})
}

func (w *writer) fixed(c Case) caseEntry {
	step := stepEntry{Deploy: w.deploy(c, c.Fix), Expect: &expectEntry{State: result.Admitted}}
	if c.Expected()[0].Source == violation.Kubelet {
		step.Expect.State = result.Ready
	}
	additions, err := fix.Additions(c.Fix)
	w.fault = cmp.Or(w.fault, err)
	if len(additions) > 0 {
		name := c.fixedName() + ".yaml"
		w.files[name] = additions
		step.Deploy = append(step.Deploy, deployEntry{Manifest: name})
	}
	var sentences []string
	for _, change := range c.Fix {
		sentences = append(sentences, fmt.Sprintf("For %s, %s.", change.Object, change.Summary))
	}
	entry := w.entry(c, c.fixedName(), strings.Join(sentences, " "), step)
	entry.Cluster.ExemptNamespaces = fix.Exempted(c.Fix)
	return entry
}

func (w *writer) entry(c Case, name, summary string, step stepEntry) caseEntry {
	entry := caseEntry{Name: name, Summary: summary, Cluster: clusterEntry{Kubernetes: c.Kubernetes, Profile: strings.Split(c.Profile, ",")}}
	if c.Gate != "" {
		entry.Cluster.RKE2 = w.toYAML(fmt.Appendf(nil, `{"config":{"kube-apiserver-arg":["feature-gates=%s=true"]}}`, c.Gate))
	}
	switch {
	case c.Patch != "":
		entry.Steps = []stepEntry{{Patch: &patchEntry{Object: c.Policy, With: w.toYAML([]byte(c.Patch))}}, step}
	case c.Policy != "":
		entry.Steps = []stepEntry{{Delete: &patchEntry{Object: c.Policy}}, step}
	default:
		entry.Step = step
	}
	return entry
}

func (w *writer) deploy(c Case, changes []result.Change) (entries []deployEntry) {
	add := func(file, namespace, id string, object runtime.Object) {
		w.addManifest(file, object)
		entry := deployEntry{Manifest: file, Namespace: namespace}
		for _, change := range changes {
			if change.Object == id && change.Patch != nil {
				entry.Patches = append(entry.Patches, patchEntry{Object: id, With: w.toYAML(change.Patch)})
			}
		}
		entries = append(entries, entry)
	}
	namespace := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: c.Namespace}}
	if level, version, isPinned := strings.Cut(c.PinnedPolicy, ":"); isPinned {
		namespace.Labels = map[string]string{admission.EnforceLabel: level, admission.EnforceLabel + "-version": version}
	}
	if c.UIDRange != "" {
		namespace.Annotations = map[string]string{scc.UsersAnnotation: c.UIDRange}
	}
	if c.PinnedPolicy+c.UIDRange != "" {
		add(strings.Replace(c.Name, "as-reported", "namespace", 1)+".yaml", "", "Namespace/"+c.Namespace, namespace)
	}
	for _, one := range c.Workloads {
		add(one.file(), c.Namespace, one.Expected[0].Workload, one.object())
	}
	return entries
}
