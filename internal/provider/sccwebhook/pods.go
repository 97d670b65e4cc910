package sccwebhook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

func (s *Server) admitPod(ctx context.Context, review *admissionv1.AdmissionRequest, stage scc.Stage) ([]operation, error) {
	settings := s.settings.Load()
	request := scc.Request{OpenShift: settings.Release, Stage: stage}
	err := json.Unmarshal(review.Object.Raw, &request.Pod)
	if err == nil && len(review.OldObject.Raw) > 0 {
		err = json.Unmarshal(review.OldObject.Raw, &request.Old)
	}
	if err != nil {
		return nil, err
	}
	cluster := s.lookupsFor(review)
	namespace, err := cluster.namespace(ctx, review.Namespace)
	// A static pod runs as its file says, whatever is done to its mirror.
	if err != nil || settings.Exempts(namespace.Name, namespace.Labels) || request.Pod.Annotations[corev1.MirrorPodAnnotationKey] != "" {
		return nil, err
	}
	if request.Constraints, err = cluster.allConstraints(ctx); err != nil {
		return nil, err
	}
	var unanswered error
	request.MayUse = func(constraints scc.Constraints) scc.Subject {
		subject, err := cluster.subjectFor(ctx, constraints, review, request.Pod.Spec.ServiceAccountName)
		unanswered = cmp.Or(unanswered, err)
		return subject
	}
	var admitted *corev1.Pod
	if request.Ranges, err = scc.ReadRanges(namespace.Annotations); err == nil {
		admitted, err = scc.Admit(request)
	}
	switch {
	case unanswered != nil:
		return nil, unanswered
	case err != nil:
		err = fmt.Errorf("pods %q is forbidden: %w", cmp.Or(review.Name, request.Pod.GenerateName), err)
		return nil, denial{err, http.StatusForbidden, metav1.StatusReasonForbidden}
	default:
		return changes(request.Pod, admitted), nil
	}
}

func (l *lookups) subjectFor(ctx context.Context, constraints scc.Constraints, review *admissionv1.AdmissionRequest, account string) (scc.Subject, error) {
	if account != "" {
		if may, err := l.mayUse(ctx, constraints, review.Namespace, authenticationv1.UserInfo{
			Username: "system:serviceaccount:" + review.Namespace + ":" + account,
			Groups:   []string{"system:serviceaccounts", "system:serviceaccounts:" + review.Namespace},
		}); may || err != nil {
			return scc.ServiceAccount, err
		}
	}
	if may, err := l.mayUse(ctx, constraints, review.Namespace, review.UserInfo); may || err != nil {
		return scc.User, err
	}
	return scc.Nobody, nil
}

func (l *lookups) mayUse(ctx context.Context, constraints scc.Constraints, namespace string, user authenticationv1.UserInfo) (bool, error) {
	if slices.Contains(constraints.Users, user.Username) ||
		slices.ContainsFunc(user.Groups, func(group string) bool { return slices.Contains(constraints.Groups, group) }) {
		return true, nil
	}
	return l.allowsUse(ctx, user, namespace, constraints.Name)
}

// changes returns a patch of only the fields that an SCC fills in, so that fields unknown to this program are kept.
func changes(before, after *corev1.Pod) []operation {
	var patch []operation
	set := func(path string, old, value any) {
		if !equality.Semantic.DeepEqual(old, value) {
			patch = append(patch, operation{Op: "add", Path: path, Value: value})
		}
	}
	set("/metadata/annotations", before.Annotations, after.Annotations)
	set("/spec/securityContext", before.Spec.SecurityContext, after.Spec.SecurityContext)
	for i, container := range after.Spec.InitContainers {
		set(fmt.Sprintf("/spec/initContainers/%d/securityContext", i), before.Spec.InitContainers[i].SecurityContext, container.SecurityContext)
	}
	for i, container := range after.Spec.Containers {
		set(fmt.Sprintf("/spec/containers/%d/securityContext", i), before.Spec.Containers[i].SecurityContext, container.SecurityContext)
	}
	for i, container := range after.Spec.EphemeralContainers {
		set(fmt.Sprintf("/spec/ephemeralContainers/%d/securityContext", i), before.Spec.EphemeralContainers[i].SecurityContext, container.SecurityContext)
	}
	return patch
}
