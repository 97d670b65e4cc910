package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

func (p *Prover) sccProofs() []proof.Proof {
	return []proof.Proof{
		{"scc refuses a privileged pod", func(ctx context.Context) (string, error) { return p.mustRefusePrivileged(ctx, violation.SCC) }},
		{"scc gives a plain pod a uid of its namespace", p.mustAssignUser},
	}
}

func (p *Prover) mustAssignUser(ctx context.Context) (string, error) {
	pod, err := p.ordinary.CoreV1().Pods(p.namespace).Create(ctx, podAt(admission.LevelBaseline), dryRun())
	if kube.IsRefusal(err) && (p.isBy(err.Error(), violation.PSA) || p.isByUsersPolicy(err.Error())) {
		return "it got past the SCCs, and then: " + err.Error(), nil
	}
	if err != nil {
		return "", err
	}
	// OpenShift gives a new namespace its ranges a moment later, and admits no pod until then.
	ranges, err := p.rangesOf(ctx, p.namespace)
	if err != nil {
		return "", err
	}
	user := cmp.Or(pod.Spec.Containers[0].SecurityContext, &corev1.SecurityContext{}).RunAsUser
	if user == nil || *user != ranges.Users.Min {
		return "", errors.New("it was admitted without one, so the hardening is off")
	}
	return fmt.Sprintf("admitted by %s, as uid %d", pod.Annotations[scc.ChosenAnnotation], *user), nil
}

func (p *Prover) rangesOf(ctx context.Context, name string) (scc.Ranges, error) {
	namespace, err := p.client.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return scc.Ranges{}, err
	}
	return scc.ReadRanges(namespace.Annotations)
}

// moveToOwnRanges keeps a pod from being refused in the controls' namespace for the uid that its own gave it.
func (p *Prover) moveToOwnRanges(ctx context.Context, pod *corev1.Pod, from string) error {
	if p.profile.OpenShift == nil {
		return nil
	}
	theirs, theirErr := p.rangesOf(ctx, from)
	ours, ourErr := p.rangesOf(ctx, p.namespace)
	if err := errors.Join(theirErr, ourErr); err != nil {
		return err
	}
	theirs.Move(pod, ours)
	return nil
}

// mustBeGranted asks for each of the rights that a fence has, one by a Role and one by a ClusterRole.
func (p *Prover) mustBeGranted(ctx context.Context, fence string) error {
	for _, action := range []authorizationv1.ResourceAttributes{
		{Namespace: p.namespace, Verb: "create", Resource: "pods"},
		{Verb: "use", Group: "policy", Resource: "podsecuritypolicies", Name: fence},
	} {
		if allowed, err := p.client.Allows(ctx, authenticationv1.UserInfo{Username: fence}, action); !allowed {
			return cmp.Or(err, errors.New("a new binding is not in force"))
		}
	}
	return nil
}
