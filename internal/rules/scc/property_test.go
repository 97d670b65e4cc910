package scc

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}

// rarely leaves most fields open, so that many pods are admitted and have much filled in.
func rarely[T any](random *rand.Rand, choices ...T) (value T) {
	if random.IntN(6) == 0 {
		return pick(random, choices...)
	}
	return value
}

func randomConstraints(random *rand.Rand, name string) Constraints {
	groups := func() GroupStrategy {
		return GroupStrategy{Type: pick(random, MustRunAs, RunAsAny), Ranges: rarely(random, []IDRange{{1, 7}}, []IDRange{{9, 9}, {5000, 5001}})}
	}
	type capabilities = []corev1.Capability
	c := Constraints{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Priority:   rarely(random, new(int32(3))),
		RunAsUser: pick(random, UserStrategy{Type: RunAsAny}, UserStrategy{Type: MustRunAsNonRoot}, UserStrategy{Type: MustRunAs, UID: new(int64(7))},
			UserStrategy{Type: MustRunAsRange}, UserStrategy{Type: MustRunAsRange, UIDRangeMin: new(int64(0)), UIDRangeMax: new(int64(7))}),
		SELinuxContext:           SELinuxStrategy{pick(random, MustRunAs, RunAsAny), rarely(random, &corev1.SELinuxOptions{Type: "own_t"})},
		FSGroup:                  groups(),
		SupplementalGroups:       groups(),
		AllowPrivilegedContainer: rarely(random, true),
		AllowHostNetwork:         rarely(random, true),
		ReadOnlyRootFilesystem:   rarely(random, true),
		AllowPrivilegeEscalation: pick(random, nil, new(true), new(false)),
		AllowedCapabilities:      rarely(random, capabilities{"BPF"}),
		DefaultAddCapabilities:   rarely(random, capabilities{"CHOWN"}),
		RequiredDropCapabilities: pick(random, nil, capabilities{"ALL"}, capabilities{"MKNOD", "KILL"}),
		SeccompProfiles:          pick(random, nil, []string{anything}, []string{runtimeDefault}, []string{anything, "localhost/own"}),
	}
	c.DefaultAllowPrivilegeEscalation = rarely(random, new(false), new(c.allowsEscalation()))
	return c
}

func randomPod(random *rand.Rand) *corev1.Pod {
	id := func() *int64 { return rarely(random, new(int64(0)), new(int64(7)), new(int64(5000)), new(int64(5999))) }
	flag := func() *bool { return rarely(random, new(true), new(false)) }
	profile := func() *corev1.SeccompProfile {
		return ProfileField(rarely(random, runtimeDefault, "unconfined", "localhost/own"))
	}
	label := func() *corev1.SELinuxOptions {
		return rarely(random, &corev1.SELinuxOptions{Level: "s0:c2,c1"}, &corev1.SELinuxOptions{Type: "spc_t"})
	}
	container := func(name string) corev1.Container {
		return corev1.Container{Name: name, SecurityContext: pick(random, nil, &corev1.SecurityContext{
			RunAsUser: id(), RunAsNonRoot: flag(), Privileged: flag(), AllowPrivilegeEscalation: flag(), ReadOnlyRootFilesystem: flag(),
			SeccompProfile: profile(), SELinuxOptions: label(),
			Capabilities: rarely(random, &corev1.Capabilities{Add: []corev1.Capability{"BPF"}}, &corev1.Capabilities{Drop: []corev1.Capability{"CHOWN"}}),
		})}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Annotations: rarely(random, map[string]string{containerSeccompKey + "main": runtimeDefault})},
		Spec: corev1.PodSpec{
			HostNetwork: rarely(random, true), InitContainers: rarely(random, []corev1.Container{container("first")}),
			Containers: []corev1.Container{container("main")},
			SecurityContext: pick(random, nil, &corev1.PodSecurityContext{
				RunAsUser: id(), RunAsNonRoot: flag(), FSGroup: id(), SupplementalGroups: rarely(random, []int64{5001}, []int64{1, 5000}),
				SeccompProfile: profile(), SELinuxOptions: label(),
			}),
		},
	}
}

// breaches says what an SCC demands without the admission's code. The namespace is that of requestOf.
func breaches(c Constraints, pod *corev1.Pod) (found []string) {
	demand := func(what string, holds bool) {
		if !holds {
			found = append(found, what)
		}
	}
	within := func(id *int64, ranges ...IDRange) bool {
		return id != nil && slices.ContainsFunc(ranges, func(r IDRange) bool { return r.Min <= *id && *id <= r.Max })
	}
	groupsFit := func(strategy GroupStrategy, namespaces IDRange, id *int64) bool {
		return strategy.Type != MustRunAs || within(id, strategy.Ranges...) || len(strategy.Ranges) == 0 && within(id, namespaces)
	}
	shared := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	demand("fsGroup", groupsFit(c.FSGroup, IDRange{5000, 5000}, shared.FSGroup))
	demand("a supplemental group", c.SupplementalGroups.Type != MustRunAs || len(shared.SupplementalGroups) > 0)
	for _, group := range shared.SupplementalGroups {
		demand("supplementalGroups", groupsFit(c.SupplementalGroups, IDRange{5000, 5999}, &group))
	}
	demand("hostNetwork", c.AllowHostNetwork || !pod.Spec.HostNetwork)

	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
		user := cmp.Or(own.RunAsUser, shared.RunAsUser)
		nonRoot := cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot)
		strategy := c.RunAsUser
		demand("runAsUser", map[Strategy]bool{
			RunAsAny:         true,
			MustRunAs:        within(user, IDRange{7, 7}),
			MustRunAsRange:   within(user, IDRange{*cmp.Or(strategy.UIDRangeMin, new(int64(5000))), *cmp.Or(strategy.UIDRangeMax, new(int64(5999)))}),
			MustRunAsNonRoot: user == nil && isTrue(nonRoot) || user != nil && *user > 0 && *cmp.Or(nonRoot, new(true)),
		}[strategy.Type])
		label := corev1.SELinuxOptions{Level: "s0:c2,c1", Type: cmp.Or(c.SELinuxContext.SELinuxOptions, &corev1.SELinuxOptions{}).Type}
		demand("seLinuxOptions", c.SELinuxContext.Type == RunAsAny || label == *cmp.Or(own.SELinuxOptions, shared.SELinuxOptions, &corev1.SELinuxOptions{}))
		demand("privileged", c.AllowPrivilegedContainer || !isTrue(own.Privileged))
		demand("readOnlyRootFilesystem", !c.ReadOnlyRootFilesystem || isTrue(own.ReadOnlyRootFilesystem))
		demand("allowPrivilegeEscalation", *cmp.Or(c.AllowPrivilegeEscalation, new(true)) || !*cmp.Or(own.AllowPrivilegeEscalation, new(true)))
		capabilities := cmp.Or(own.Capabilities, &corev1.Capabilities{})
		for _, capability := range c.RequiredDropCapabilities {
			demand("a dropped capability", slices.Contains(capabilities.Drop, capability))
		}
		for _, capability := range capabilities.Add {
			demand("an added capability", slices.Contains(slices.Concat(c.AllowedCapabilities, c.DefaultAddCapabilities), capability))
		}
		annotated := cmp.Or(pod.Annotations[containerSeccompKey+container.Name], pod.Annotations[podSeccompKey])
		demand("seccomp", slices.Contains(c.SeccompProfiles, anything) || annotated == cmp.Or(c.SeccompProfiles...))
	}
	return found
}

func TestADefaultedPodIsValidUnderItsSCC(t *testing.T) {
	g := NewWithT(t)
	random := rand.New(rand.NewPCG(790, 1))
	const rounds = 5000
	admitted := 0
	for round := range rounds {
		version := pick(random, release.V(3, 11, 0), openShift(6), openShift(10), openShift(11), openShift(13), openShift(20))
		request := requestOf(version, randomPod(random), "a", "b")
		all := map[string]Constraints{"a": randomConstraints(random, "a"), "b": randomConstraints(random, "b")}
		request.Constraints = []Constraints{all["a"], all["b"]}
		g.Expect(slices.Concat(all["a"].validate(), all["b"].validate())).To(BeEmpty())
		pod, err := Admit(request)
		if err != nil {
			continue
		}
		admitted++
		given := all[pod.Annotations[ChosenAnnotation]]
		place := fmt.Sprintf("round %d, on %s", round, version.Series())
		g.Expect(breaches(given, pod)).To(BeEmpty(), place)
		request.Pod = pod
		request.Constraints = []Constraints{given}
		request.Stage = Validating
		g.Expect(Admit(request)).Error().NotTo(HaveOccurred(), place)
	}
	g.Expect(admitted).To(BeNumerically("~", rounds*2/3, rounds/4), "the pods are too alike")
}
