package scc

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
)

const (
	// ChosenAnnotation names the SCC that admitted a pod.
	ChosenAnnotation = "openshift.io/scc"
	// RequiredAnnotation narrows the choice to one SCC, from 4.14.
	RequiredAnnotation = "openshift.io/required-scc"
	// OfferedAnnotation makes the model of any release obey RequiredAnnotation.
	OfferedAnnotation = "gauntlet/offered-scc"
	subjectAnnotation = "security.openshift.io/validated-scc-subject-type"
)

// Subject says whose rights allow the use of an SCC.
type Subject string

// The subjects.
const (
	Nobody         Subject = ""
	ServiceAccount Subject = "serviceaccount"
	User           Subject = "user"
)

// Stage is the point in a pod's life at which it is admitted. It decides what an SCC may change.
type Stage int

// The stages.
const (
	// Creating may fill in anything.
	Creating Stage = iota
	// Debugging adds an ephemeral container, and may fill in only those.
	Debugging
	// Updating may fill in nothing.
	Updating
	// Validating follows every other change to the pod, and may fill in nothing.
	Validating
)

// Request asks for a pod to be admitted.
type Request struct {
	OpenShift release.Version
	Stage     Stage
	// Admit does not change Pod. Old is the pod before an update, and nil on creation.
	Pod, Old    *corev1.Pod
	Ranges      Ranges
	Constraints []Constraints
	// MayUse says whether the pod's service account, or else whoever sent it, has the right to an SCC.
	MayUse func(Constraints) Subject
}

// Admit returns the pod as it is filled in by the first usable SCC that allows it. The error is OpenShift's refusal.
func Admit(r Request) (*corev1.Pod, error) {
	if r.isIgnored() {
		return r.Pod, nil
	}
	candidates, err := r.candidates()
	if err != nil {
		return nil, err
	}
	var faults []fault
	unusable := map[string]Constraints{}
	for _, candidate := range candidates {
		subject := r.MayUse(candidate)
		if subject == Nobody {
			unusable[candidate.Name] = candidate
			if r.OpenShift.AtLeast(4, 8, 0) {
				faults = append(faults, forbidden(fmt.Sprintf("provider %q", candidate.Name), fielderror.NotUsable)...)
			}
			continue
		}
		pod, found := r.try(candidate)
		faults = append(faults, found...)
		if len(found) == 0 && r.mayBecome(pod) {
			return r.annotate(pod, candidate.Name, subject), nil
		}
	}
	return nil, r.refusal(append(faults, r.hintAtRestricted(unusable)...))
}

func (r Request) isIgnored() bool {
	if system := r.Pod.Spec.OS; system != nil && system.Name == corev1.Windows && r.OpenShift.AtLeast(4, 11, 0) {
		return true
	}
	// An update that changes only owners or finalizers is not checked.
	return r.Old != nil && equality.Semantic.DeepEqual(r.Pod.Spec, r.Old.Spec) &&
		maps.Equal(r.Pod.Labels, r.Old.Labels) && maps.Equal(r.Pod.Annotations, r.Old.Annotations)
}

func (r Request) candidates() ([]Constraints, error) {
	required := r.Pod.Annotations[RequiredAnnotation]
	switch {
	case !r.OpenShift.AtLeast(4, 14, 0) && r.Pod.Annotations[OfferedAnnotation] == "":
	case r.Old != nil && r.Old.Annotations[RequiredAnnotation] != required:
		return nil, errors.New("invalid change of required security context constraint annotation: " + RequiredAnnotation)
	case required != "":
		index := slices.IndexFunc(r.Constraints, func(c Constraints) bool { return c.Name == required })
		if index < 0 {
			return nil, fmt.Errorf("the pod requires the SCC %q, which does not exist", required)
		}
		return r.Constraints[index : index+1], nil
	}
	return InOrder(r.Constraints, r.OpenShift), nil
}

func (r Request) try(constraints Constraints) (*corev1.Pod, []fault) {
	a := attempt{Constraints: constraints.withRanges(r.Ranges), openShift: r.OpenShift, pod: r.Pod.DeepCopy()}
	a.fill()
	return a.pod, a.check()
}

func (r Request) mayBecome(filled *corev1.Pod) bool {
	compared := *filled
	if r.Stage == Debugging {
		compared.Spec.EphemeralContainers = r.Pod.Spec.EphemeralContainers
	}
	return r.Stage == Creating || equality.Semantic.DeepEqual(&compared, r.Pod)
}

func (r Request) annotate(pod *corev1.Pod, chosen string, subject Subject) *corev1.Pod {
	if r.Stage == Validating {
		return pod
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, ChosenAnnotation, chosen)
	if r.OpenShift.AtLeast(4, 20, 0) {
		pod.Annotations[subjectAnnotation] = string(subject)
	}
	return pod
}

// hintAtRestricted returns OpenShift's hint for a pod that "restricted", the default SCC before 4.11, would have admitted.
func (r Request) hintAtRestricted(unusable map[string]Constraints) []fault {
	restricted, isUnusable := unusable["restricted"]
	if !isUnusable || !slices.ContainsFunc(r.Constraints, func(c Constraints) bool { return c.Name == "restricted-v2" }) {
		return nil
	}
	if _, faults := r.try(restricted); len(faults) > 0 {
		return nil
	}
	return forbidden(NoAccessToRestricted, "the pod fails to validate against the `restricted-v2` security context constraint, "+
		"but would validate successfully against the `restricted` security context constraint")
}

func (r Request) refusal(faults []fault) error {
	if r.OpenShift.AtLeast(4, 8, 0) && r.Stage != Validating {
		return errors.New(Opening + aggregated(faults))
	}
	return errors.New(Opening + fmt.Sprint(faults))
}

// attempt tries one SCC, with its namespace's ranges filled in, on a copy of a pod.
type attempt struct {
	Constraints
	openShift release.Version
	pod       *corev1.Pod
}

// since reports whether the release is 4.minor or later.
func (a attempt) since(minor int) bool {
	return a.openShift.AtLeast(4, minor, 0)
}

// container points into a pod. place is its path there, such as initContainers[0].
type container struct {
	*corev1.Container
	place string
}

func containersOf(pod *corev1.Pod) []container {
	var all []container
	for i := range pod.Spec.InitContainers {
		all = append(all, container{&pod.Spec.InitContainers[i], fmt.Sprintf("initContainers[%d]", i)})
	}
	for i := range pod.Spec.Containers {
		all = append(all, container{&pod.Spec.Containers[i], fmt.Sprintf("containers[%d]", i)})
	}
	for i := range pod.Spec.EphemeralContainers {
		all = append(all, container{(*corev1.Container)(&pod.Spec.EphemeralContainers[i].EphemeralContainerCommon), fmt.Sprintf("ephemeralContainers[%d]", i)})
	}
	return all
}

// containers leaves out the ephemeral ones for a release that does not look at them.
func (a attempt) containers() []container {
	return slices.DeleteFunc(containersOf(a.pod), func(c container) bool { return !a.since(10) && strings.HasPrefix(c.place, "ephemeral") })
}

func (a attempt) podContext() corev1.PodSecurityContext {
	return *cmp.Or(a.pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
}

// effective returns a container's settings, with the pod's where it has none.
func (a attempt) effective(c container) corev1.SecurityContext {
	own := *cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	pods := a.podContext()
	own.RunAsUser = cmp.Or(own.RunAsUser, pods.RunAsUser)
	own.RunAsNonRoot = cmp.Or(own.RunAsNonRoot, pods.RunAsNonRoot)
	own.SELinuxOptions = cmp.Or(own.SELinuxOptions, pods.SELinuxOptions)
	return own
}

func isTrue(flag *bool) bool {
	return flag != nil && *flag
}
