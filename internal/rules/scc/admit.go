package scc

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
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

// Subject is the one by whose rights an SCC is used.
type Subject string

// The subjects.
const (
	Nobody         Subject = ""
	ServiceAccount Subject = "serviceaccount"
	User           Subject = "user"
)

// Stage is a point at which a pod is looked at. It decides what an SCC may change.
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
	// Pod is left as it is. Old is set where it is being changed.
	Pod, Old    *corev1.Pod
	Ranges      Ranges
	Constraints []Constraints
	// MayUse says whether the pod's service account, or else whoever sent it, has the right to an SCC.
	MayUse func(Constraints) Subject
}

// Admit returns the pod as the first SCC that may be used, and that fits, makes it. The error is the refusal.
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
				faults = append(faults, forbidden(fmt.Sprintf("provider %q", candidate.Name), "not usable by user or serviceaccount")...)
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
	// Only owners or finalizers change.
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
	a := attempt{Constraints: constraints.in(r.Ranges), openShift: r.OpenShift, pod: r.Pod.DeepCopy()}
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

// hintAtRestricted is for a pod that the default of releases before 4.11 would have admitted.
func (r Request) hintAtRestricted(unusable map[string]Constraints) []fault {
	restricted, isUnusable := unusable["restricted"]
	if !isUnusable || !slices.ContainsFunc(r.Constraints, func(c Constraints) bool { return c.Name == "restricted-v2" }) {
		return nil
	}
	if _, faults := r.try(restricted); len(faults) > 0 {
		return nil
	}
	return forbidden("no access to scc/restricted", "the pod fails to validate against the `restricted-v2` security context constraint, "+
		"but would validate successfully against the `restricted` security context constraint")
}

func (r Request) refusal(faults []fault) error {
	format := listed
	if r.OpenShift.AtLeast(4, 8, 0) && r.Stage != Validating {
		format = aggregated
	}
	return errors.New("unable to validate against any security context constraint: " + format(faults))
}
