package assertion

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

const pod = `
apiVersion: v1
kind: Pod
metadata: {name: web, labels: {app: web}}
spec:
  priority: 2
  containers:
    - {name: app, image: "app:1", args: [a, b]}
    - {name: proxy, image: "proxy:2", workingDir: /hunter22}
  volumes: [{name: tmp, emptyDir: {}}]
`

func describe(t *testing.T, kind, has, cel string) (description, []manifest.Object) {
	g := NewWithT(t)
	objects, err := manifest.Read("pod.yaml", []byte(pod))
	g.Expect(err).NotTo(HaveOccurred())
	check := Check{Assertion: scenario.Assertion{Object: manifest.Ref{Kind: kind}, CEL: cel}, Secrets: &secret.Set{}}
	check.Secrets.Add("hunter22")
	check.Has, err = yaml.YAMLToJSON([]byte(has))
	g.Expect(err).NotTo(HaveOccurred())
	wanted, err := check.compile()
	g.Expect(err).NotTo(HaveOccurred())
	return wanted, objects
}

func TestAMismatchShowsTheDifference(t *testing.T) {
	for _, test := range []struct{ has, cel, want string }{
		{has: "spec: {priority: 2, containers: [{name: proxy}, {name: app, args: [a, b]}], volumes: [{emptyDir: {}}]}"},
		{has: "spec: {hostNetwork: null, initContainers: [], securityContext: {runAsUser: null}}"},
		{has: "spec: {priority: '2'}", want: `spec.priority is 2, and should be "2"`},
		{has: "spec: {priority: null}", want: "spec.priority is 2, and should be absent"},
		{has: "status: {phase: Running}", want: `status.phase is absent, and should be "Running"`},
		{has: "spec: {affinity: {}}", want: "spec.affinity is absent, and should be {}"},
		{has: "spec: {volumes: []}", want: `spec.volumes is [{"emptyDir":{},"name":"tmp"}], and should be []`},
		{has: "spec: {containers: [{name: app, args: [b, a]}]}", want: `spec.containers[0].args is ["a","b"], and should be ["b","a"]`},
		{has: "spec: {containers: [{name: proxy, image: 'app:1'}]}", want: `spec.containers[1].image is "proxy:2", and should be "app:1"`},
		{has: "spec: {containers: [{name: proxy, workingDir: /}]}", want: `spec.containers[1].workingDir is "/REDACTED", and should be "/"`},
		{cel: "object.spec.containers.all(c, c.image.contains(':')) && object.spec.priority > 1.5"},
		{cel: "object.spec.priority > 2 || object.metadata.name.startsWith('x')", want: `the expression is false, where spec.priority is 2 and metadata.name is "web"`},
		{cel: "object.status.ready", want: "the expression gives no answer (no such key: status), where status.ready is absent"},
		{cel: "object.spec.priority", want: "the expression gives no answer (it is neither true nor false), where spec.priority is 2"},
	} {
		wanted, objects := describe(t, "Pod", test.has, test.cel)
		matcher := Succeed()
		if test.want != "" {
			matcher = MatchError("web: " + test.want)
		}
		NewWithT(t).Expect(wanted.holdsForAll(t.Context(), objects)).To(matcher, "%+v", test)
	}
}

func TestAnExpressionWithNoAnswerRulesNoObjectOut(t *testing.T) {
	for cel, matcher := range map[string]OmegaMatcher{
		"object.spec.priority == 2": MatchError("web exists"),
		"object.spec.priority == 3": Succeed(),
		"object.spek.priority == 2": MatchError(ContainSubstring("no such key: spek")),
	} {
		wanted, objects := describe(t, "Pod", "", cel)
		NewWithT(t).Expect(wanted.holdsForNone(t.Context(), objects)).To(matcher, cel)
	}
}

func TestNoValueOfASecretIsShown(t *testing.T) {
	for has, cel := range map[string]string{"metadata: {labels: {app: other}}": "", "": "object.spec[object.metadata.labels.app] == 1"} {
		wanted, objects := describe(t, "Secret", has, cel)
		objects[0].Body.SetName("s")
		NewWithT(t).Expect(wanted.holdsForAll(t.Context(), objects)).To(MatchError(And(ContainSubstring(secret.Mark), Not(MatchRegexp("web|other")))))
	}
}

func TestWhatMustBeAbsentIsFoundInAnyForm(t *testing.T) {
	for has, isThere := range map[string]bool{
		"spec: {containers: [{args: [b]}]}": true,
		"spec: {containers: [{args: [c]}]}": false,
		"spec: {priority: 2000m}":           true,
		"spec: {priority: 3}":               false,
		"spec: {hostNetwork: false}":        true,
		"spec: {hostNetwork: true}":         false,
	} {
		wanted, objects := describe(t, "Pod", has, "")
		wanted.comparer.isLoose = true
		NewWithT(t).Expect(wanted.holdsForNone(t.Context(), objects) != nil).To(Equal(isThere), has)
	}
}
