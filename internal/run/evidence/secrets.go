package evidence

import (
	"context"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// Secrets returns the texts that are never written.
func (c *Case) Secrets() *secret.Set {
	return &c.cluster.Secrets
}

// LearnSteps records the values and the secrets that the steps are about to send, so that they can be hidden.
func (c *Case) LearnSteps(steps []scenario.Step) {
	var objects []manifest.Object
	for _, step := range steps {
		objects = append(objects, step.Objects()...)
		if step.Patch != nil {
			c.Secrets().AddPatch(*step.Patch)
		}
		if step.Patch != nil && !c.cluster.IsFull {
			c.values.AddDocument(step.Patch.Content)
		}
		for _, install := range step.Installs {
			if install.Chart != nil && !c.cluster.IsFull {
				c.values.AddSettings(install.Chart.GivenValues()...)
			}
		}
	}
	c.LearnObjects(objects)
}

// LearnObjects records the values and the secrets of objects, so that they can be hidden.
func (c *Case) LearnObjects(objects []manifest.Object) {
	c.Secrets().AddFrom(objects)
	if !c.cluster.IsFull {
		c.values.Add(objects...)
	}
}

// LearnSecretsIn records the Secrets that the namespaces have now, as far as they can be read.
// A value that is the name of one of the known objects is no secret.
func (c *Case) LearnSecretsIn(ctx context.Context, server *kube.Client, namespaces []string, known []manifest.Object) {
	found := slices.Clone(known)
	for _, namespace := range namespaces {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
		// Helm's are large, and no pod reads them.
		options := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{FieldSelector: "type!=helm.sh/release.v1"}}
		if server.Objects.List(ctx, list, options) == nil {
			for _, item := range list.Items {
				found = append(found, manifest.Object{Body: &item})
			}
		}
	}
	c.Secrets().AddFrom(found)
}

// hide takes out of a text the secrets, and the values that the case's evidence leaves out.
func (c *Case) hide(text string) string {
	return c.values.Hide(c.Secrets().Hide(text))
}

// WithoutSecrets hides secrets in the free text of a result, any of which may quote a container's log. It skips names and rules, which
// programs read and which may contain a password by chance.
func (c *Case) WithoutSecrets(outcome result.Result) result.Result {
	isAuditRecord := auditRecordsOf(outcome)
	// A result has each message several times.
	known := map[string]string{}
	hidden := outcome
	rewriteTexts(reflect.ValueOf(&hidden).Elem(), "", func(field, text string) string {
		switch {
		// A verdict of SELinux rests on the kernel's records, and on the paths in them.
		case field == "Path", isAuditRecord[text]:
			return c.Secrets().Hide(text)
		case !slices.Contains([]string{"Message", "Reason", "Text", "Detail"}, field):
			return text
		case known[text] == "":
			known[text] = c.hide(text)
		}
		return known[text]
	})
	// These are the scenario's own words, by which --record finds its entries.
	hidden.Missing = outcome.Missing
	hidden.MissingWarnings = outcome.MissingWarnings
	for i, step := range outcome.Steps {
		hidden.Steps[i].Missing = step.Missing
		hidden.Steps[i].MissingWarnings = step.MissingWarnings
	}
	return hidden
}

// rewriteTexts replaces every string in a value, by the name of its field. It copies each slice and pointer first, since others share them.
func rewriteTexts(value reflect.Value, field string, rewrite func(field, text string) string) {
	switch kind := value.Kind(); {
	case !value.CanSet(), value.IsZero():
	case kind == reflect.String:
		value.SetString(rewrite(field, value.String()))
	case kind == reflect.Struct:
		for i := range value.NumField() {
			rewriteTexts(value.Field(i), value.Type().Field(i).Name, rewrite)
		}
	case kind == reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for i := range value.Len() {
			rewriteTexts(value.Index(i), field, rewrite)
		}
	case kind == reflect.Pointer:
		copied := reflect.New(value.Type().Elem())
		copied.Elem().Set(value.Elem())
		value.Set(copied)
		rewriteTexts(copied.Elem(), field, rewrite)
	}
}

func auditRecordsOf(outcome result.Result) map[string]bool {
	records := map[string]bool{}
	for _, step := range outcome.Steps {
		for _, one := range step.Violations {
			records[one.Message] = one.Source == violation.SELinux
			if one.Diagnosis != nil {
				for _, hidden := range one.Diagnosis.Denials {
					records[hidden.Message] = true
				}
			}
		}
	}
	return records
}
