package repro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

// ScenarioFile is the name of a reproduction's scenario file.
const ScenarioFile = "scenario.yaml"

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
	if slices.ContainsFunc(r.Cases, func(c Case) bool { return c.HasPolicies }) {
		w.addPolicies(r.Policies)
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
	if len(names) == 0 {
		return c.Summary + " does not start."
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

const policiesFile = "policies.yaml"

func (w *writer) addPolicies(policies []manifest.Object) {
	for _, policy := range policies {
		content, err := policy.Body.MarshalJSON()
		node := w.toYAML(content)
		yamlfile.Remove(node, "status")
		document, encodeErr := yamlfile.Encode(node)
		w.fault = cmp.Or(w.fault, err, encodeErr)
		w.files[policiesFile] = slices.Concat(w.files[policiesFile], []byte("---\n"), document)
	}
}

func (w *writer) asReported(c Case) caseEntry {
	expect := &expectEntry{}
	for _, one := range c.HostFaults {
		expect.Violations = append(expect.Violations, scenariofile.EntryFor(one, ""))
	}
	for _, workload := range c.Workloads {
		for _, one := range workload.Expected {
			for _, detail := range specimen.OrElse(workload.Details[one.Rule], "") {
				expect.Violations = append(expect.Violations, scenariofile.EntryFor(one, detail))
			}
		}
	}
	var rules []string
	for _, one := range c.Expected() {
		rules = append(rules, one.Rule)
	}
	summary := "It is refused for " + strings.Join(sorted.Set(rules), ", ") + "."
	if c.IsPermissive {
		expect.State = result.Ready
		summary = "It runs, and the permissive node logs " + strings.Join(sorted.Set(rules), ", ") + "."
	}
	if slices.ContainsFunc(c.Workloads, func(one Workload) bool { return one.IsCut }) {
		summary += " The report's message is cut, and may have named more."
	}
	return w.entry(c, c.Name, summary, stepEntry{Deploy: w.deploy(c, nil), Expect: expect})
}

func (w *writer) fixed(c Case) caseEntry {
	goal := c.goal()
	c = c.fixed()
	step := stepEntry{Deploy: w.deploy(c, c.Fix), Expect: &expectEntry{State: goal}}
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
	entry := caseEntry{Name: name, Summary: summary, Cluster: w.cluster(c)}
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

func (w *writer) cluster(c Case) clusterEntry {
	entry := clusterEntry{Kubernetes: c.Kubernetes, Profile: strings.Split(c.Profile, ","), Node: nodeEntry{Sysctls: c.Node.Sysctls, Files: c.Node.Files}}
	entry.RKE2.Config.Profile = c.RKE2.Profile
	if c.RKE2.Version != "" {
		entry.Kubernetes = ""
		entry.RKE2.Version = c.RKE2.Version
	}
	if c.RKE2.IsUnprotected {
		entry.RKE2.Config.IsProtected = new(false)
	}
	if c.RKE2.LacksUser {
		entry.RKE2.EtcdUser = new(false)
	}
	if c.Gate != "" {
		entry.RKE2.Config.APIServer = []string{"feature-gates=" + c.Gate + "=true"}
	}
	if c.HasPolicies {
		entry.Policies = []string{policiesFile}
	}
	if c.IsPermissive {
		entry.Node.SELinux.Mode = "permissive"
	}
	if c.ShowsHidden {
		entry.Node.SELinux.DontAudit = new(false)
	}
	if len(c.Node.Module) > 0 {
		name := strings.Replace(c.Name, "as-reported", "types", 1) + ".cil"
		w.files[name] = []byte("; The report's types, in case the node's policy lacks them.\n" + strings.Join(c.Node.Module, "\n") + "\n")
		entry.Node.SELinux.Modules = []string{name}
	}
	return entry
}

func (c Case) grant() *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		TypeMeta: metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "RoleBinding"}, ObjectMeta: metav1.ObjectMeta{Name: "use-" + c.Grant},
		RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:openshift:scc:" + c.Grant},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "default", Namespace: c.Namespace}},
	}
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
	namespace.Annotations = c.namespaceAnnotations()
	if len(namespace.Labels)+len(namespace.Annotations) > 0 {
		add(strings.Replace(c.Name, "as-reported", "namespace", 1)+".yaml", "", "Namespace/"+c.Namespace, namespace)
	}
	if c.Grant != "" {
		add(strings.Replace(c.Name, "as-reported", "grant", 1)+".yaml", c.Namespace, "", c.grant())
	}
	for _, one := range c.Workloads {
		file := one.file()
		if changes != nil && one.Cure != nil && one.Cure.Template != nil {
			file = "fixed-" + file
		}
		add(file, c.Namespace, c.Namespace+"/"+one.Kind+"/"+one.Name, one.object())
	}
	return entries
}
