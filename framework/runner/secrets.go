package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
)

// learnSecrets adds those that were not known beforehand: what a chart has generated and, where pods may have printed them, what an operator has.
func (r *caseRun) learnSecrets(ctx context.Context) {
	var objects []manifest.Object
	for _, applied := range r.deployment.Applied() {
		objects = append(objects, applied.Object)
	}
	r.leaveOut(func(values *outline.Values) { values.Add(slices.Concat(objects, r.books.Objects)...) })
	// The cluster may be dying, and then gives no logs either.
	ctx, cancel := context.WithTimeout(ctx, r.options.Timeouts.CatchUp)
	defer cancel()
	if r.runsPods() {
		for _, namespace := range r.deployment.NamespaceNames() {
			objects = append(objects, r.secretsIn(ctx, namespace)...)
		}
	}
	r.secrets.AddFrom(objects)
}

func (r *caseRun) secretsIn(ctx context.Context, namespace string) (found []manifest.Object) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	// Helm's are large, and no pod reads them.
	options := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{FieldSelector: "type!=helm.sh/release.v1"}}
	if r.Client.Objects.List(ctx, list, options) == nil {
		for _, item := range list.Items {
			found = append(found, manifest.Object{Body: &item})
		}
	}
	return found
}

// leaveOut gives the same values to the case and to its session.
func (r *caseRun) leaveOut(add func(*outline.Values)) {
	if !r.options.FullEvidence {
		add(&r.values)
		add(&r.allValues)
	}
}

func addValuesOf(step scenario.Step, values *outline.Values) {
	values.Add(step.Objects()...)
	if step.Patch != nil {
		values.AddDocument(step.Patch.Content)
	}
	for _, install := range step.Installs {
		if install.Chart != nil {
			values.AddSettings(install.Chart.GivenValues()...)
		}
	}
}

// hide takes out of a text the secrets, and the values that the case's evidence leaves out.
func (r *caseRun) hide(text string) string {
	return r.values.Hide(r.secrets.Hide(text))
}

// saveText writes a file of evidence.
func (r *caseRun) saveText(path, text string) error {
	return os.WriteFile(path, []byte(r.hide(text)), 0o644)
}

// saveLog is for the kernel's records, which quote no object.
func (s *Session) saveLog(path, text string) error {
	return os.WriteFile(path, []byte(s.secrets.Hide(text)), 0o644)
}

// freeTextPattern leaves out names and rules, which programs read and which may by chance have a password in them.
var freeTextPattern = regexp.MustCompile(`"(?:message|reason|text|detail|path)":"(?:[^"\\]|\\.)*"`)

// withoutSecrets goes through the free text of a result, any of which may quote a container's log.
func (r *caseRun) withoutSecrets(outcome result.Result) result.Result {
	isAuditRecord := map[string]bool{}
	for _, step := range outcome.Steps {
		for _, one := range slices.Concat(step.Violations, step.Warnings) {
			isAuditRecord[one.Message] = one.Source == violation.SELinux
		}
	}
	encoded, err := json.Marshal(outcome)
	cleaned := freeTextPattern.ReplaceAllFunc(encoded, func(field []byte) []byte {
		key, literal, _ := bytes.Cut(field, []byte(":"))
		var text string
		err = errors.Join(err, json.Unmarshal(literal, &text))
		hide := r.hide
		// A verdict of SELinux rests on the kernel's records, and on the paths in them.
		if string(key) == `"path"` || isAuditRecord[text] {
			hide = r.secrets.Hide
		}
		literal, _ = json.Marshal(hide(text)) // a string always encodes
		return slices.Concat(key, []byte(":"), literal)
	})
	if err == nil && bytes.Equal(cleaned, encoded) {
		return outcome
	}
	var hidden result.Result
	if err = errors.Join(err, json.Unmarshal(cleaned, &hidden)); err != nil {
		return result.Result{ID: outcome.ID, Scenario: outcome.Scenario, Case: outcome.Case}.Ended(result.Error, "hiding secrets in the result: "+err.Error())
	}
	// These are the scenario's own words, by which --record finds its entries.
	hidden.Missing, hidden.MissingWarnings = outcome.Missing, outcome.MissingWarnings
	for i, step := range outcome.Steps {
		hidden.Steps[i].Missing, hidden.Steps[i].MissingWarnings = step.Missing, step.MissingWarnings
	}
	return hidden
}
