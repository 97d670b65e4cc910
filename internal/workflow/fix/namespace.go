package fix

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// neededLevel returns the level of Pod Security that the namespace must be lowered to, or "" if the pod's own change will do.
func (w workload) neededLevel() api.Level {
	var level api.Level
	mended := w.template.DeepCopy()
	for _, one := range w.violations {
		change, isMendable := rules.RemedyFor(one)
		switch {
		case one.Source != violation.PSA:
		case isMendable && !w.isKept:
			change.Apply(remedy.Pod{PodTemplateSpec: mended, Violation: one})
		case psa.IsRestrictedOnly(one):
			level = api.LevelBaseline
		default:
			return api.LevelPrivileged
		}
	}
	// Asking Pod Security's library here only saves a round. The API server still judges the result.
	checks, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if level != "" && err == nil &&
		!policy.AggregateCheckResults(checks.EvaluatePod(api.LevelVersion{Level: level, Version: api.LatestVersion()}, &mended.ObjectMeta, &mended.Spec)).Allowed {
		return api.LevelPrivileged
	}
	return level
}

func (s *Search) relax(namespace string, level api.Level) (change result.Change, err error) {
	change = result.Change{
		Kind: result.NamespaceLabel, Object: "Namespace/" + namespace, Summary: fmt.Sprintf("label it %s=%s", api.EnforceLevelLabel, level),
		GivesAway: "Whoever may create a pod in " + namespace + " can run one as root, with the runtime's default capabilities and any volume but hostPath.",
	}
	if level == api.LevelPrivileged || s.exempt[namespace] {
		change.GivesAway = "Whoever may create a pod in " + namespace + " can take over a node."
	}
	if s.exempt[namespace] {
		change.Kind = result.Exemption
		change.Summary = "add it to exemptions.namespaces in the API servers' admission configuration, and restart them"
		change.GivesAway += " Nothing is warned of or audited there."
		return change, nil
	}
	labelled := metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{api.EnforceLevelLabel: string(level)}}}
	if s.find(change.Object).Body != nil {
		change.Patch, err = json.Marshal(labelled)
		return change, err
	}
	labelled.APIVersion = "v1"
	labelled.Kind = "Namespace"
	labelled.Name = namespace
	encoded, err := json.Marshal(labelled)
	change.Objects = []json.RawMessage{encoded}
	return change, err
}

// withFreed adds to a change the other workloads of the namespace for which it lowers the level needlessly.
func (s *Search) withFreed(change result.Change, namespace string, level api.Level, refused []workload) result.Change {
	change.Frees = slices.DeleteFunc(s.neighbours(namespace, func(*corev1.Pod) bool { return true }), func(id string) bool {
		return slices.ContainsFunc(refused, func(w workload) bool { return w.id == id && w.neededLevel() == level })
	})
	if len(change.Frees) > 0 {
		change.GivesAway += " It also frees " + strings.Join(change.Frees, ", ") + "."
	}
	return change
}
