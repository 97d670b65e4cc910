package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// learnSecrets adds those that were not known beforehand: what a chart has generated and, where pods may have printed them, what an operator has.
func (r *caseRun) learnSecrets(ctx context.Context) {
	var objects []manifest.Object
	for _, applied := range r.deployment.Applied() {
		objects = append(objects, applied.Object)
	}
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

// saveText writes a file of evidence.
func (s *Session) saveText(path, text string) error {
	return os.WriteFile(path, []byte(s.secrets.Hide(text)), 0o644)
}

// hideInLogs comes once the components have stopped writing. It changes each file in place, since the cases' folders have links to it.
func (s *Session) hideInLogs() error {
	if s.options.Artifacts == "" {
		return nil
	}
	logs, _ := os.ReadDir(s.logDir) // a start may have failed before there was one
	var faults []error
	for _, log := range logs {
		path := filepath.Join(s.logDir, log.Name())
		if content, err := os.ReadFile(path); err == nil && s.secrets.Hide(string(content)) != string(content) {
			faults = append(faults, s.saveText(path, string(content)))
		}
	}
	return errors.Join(faults...)
}

// freeTextPattern leaves out names and rules, which programs read and which may by chance have a password in them.
var freeTextPattern = regexp.MustCompile(`"(?:message|reason|text|detail|path)":"(?:[^"\\]|\\.)*"`)

// withoutSecrets goes through the free text of a result, any of which may quote a container's log.
func (s *Session) withoutSecrets(outcome result.Result) result.Result {
	encoded, err := json.Marshal(outcome)
	cleaned := freeTextPattern.ReplaceAllFunc(encoded, func(field []byte) []byte {
		key, literal, _ := bytes.Cut(field, []byte(":"))
		var text string
		err = errors.Join(err, json.Unmarshal(literal, &text))
		literal, _ = json.Marshal(s.secrets.Hide(text)) // a string always encodes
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
