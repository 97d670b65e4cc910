package check_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

func TestManifestsThatAreToldApartKeepWhatTheyShare(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {hostname: %s}}"
	inputs, err := check.Read(check.Request{Namespace: "app", Paths: []string{testenv.WriteFiles(t, map[string]string{
		"namespace.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: app}}", "dev/web.yaml": fmt.Sprintf(pod, "a"), "prod/web.yaml": fmt.Sprintf(pod, "b"),
	})}})
	objects := HaveField("Objects", ConsistOf(HaveField("ID()", "Namespace/app"), HaveField("ID()", "app/Pod/web")))
	NewWithT(t).Expect(inputs, err).To(HaveExactElements(And(HaveField("Name", "dev"), objects), And(HaveField("Name", "prod"), objects)))
}

func TestPodsThatNoPartHasAreAnErrorUnderStrict(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {hostname: %s}}"
	g := NewWithT(t)
	inputs, err := check.Read(check.Request{Paths: []string{testenv.WriteFiles(t, map[string]string{
		"rollout.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}, spec: {template: {spec: {containers: [{name: c}]}}}}",
		"dev/web.yaml": fmt.Sprintf(pod, "a"), "prod/web.yaml": fmt.Sprintf(pod, "b"),
	})}})
	g.Expect(inputs, err).To(HaveLen(2))
	passed := result.Result{}.Ended(result.Pass, "")
	g.Expect(inputs[1].Amend(passed, false)).To(HaveField("Verdict", result.Pass))
	g.Expect(inputs[1].Amend(passed, true)).To(And(HaveField("Verdict", result.Error), HaveField("Reason", ContainSubstring("rollout.yaml has pods"))))
}
