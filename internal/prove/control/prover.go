// Package control proves that a cluster's hardening is on, by asking the cluster for what it must refuse and allow.
package control

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
)

// Prover runs the controls of one cluster. It is safe for concurrent use.
type Prover struct {
	client   *kube.Client
	profile  profile.Profile
	timeouts timeout.Config
	// namespace has no exemption and no label, so the profile's defaults hold in it.
	namespace string
	// ordinary creates pods with no special rights, where the profile tells users apart.
	ordinary kubernetes.Interface
}

// NewProver prepares a cluster for its controls. It returns once the controller manager is at work.
func NewProver(ctx context.Context, client *kube.Client, hardening profile.Profile, timeouts timeout.Config) (*Prover, error) {
	p := &Prover{client: client, profile: hardening, timeouts: timeouts.WithDefaults(), ordinary: client.Typed}
	var err error
	if p.namespace, err = CreateNamespace(ctx, p.client, nil); err != nil {
		return nil, err
	}
	for _, namespace := range []string{metav1.NamespaceDefault, metav1.NamespaceSystem} {
		if err := client.AwaitServiceAccount(ctx, namespace, "default"); err != nil {
			return nil, err
		}
	}
	if hardening.DependsOnGrants() {
		err = p.createOrdinaryUser(ctx)
	}
	return p, err
}

// Close deletes the controls' namespace. It does not wait, since the name is never used again.
func (p *Prover) Close(ctx context.Context) error {
	return p.client.Typed.CoreV1().Namespaces().Delete(ctx, p.namespace, metav1.DeleteOptions{})
}

// CreateNamespace makes a namespace for a control, and returns its name once it can have pods.
func CreateNamespace(ctx context.Context, client *kube.Client, labels map[string]string) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: kube.ControlPrefix, Labels: labels}}
	client.Mark("Namespace", namespace)
	created, err := client.Typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("creating a namespace for the controls: %w", err)
	}
	return created.Name, client.AwaitServiceAccount(ctx, created.Name, "default")
}

// Profile runs the controls of every part of the profile. The error names those that failed.
func (p *Prover) Profile(ctx context.Context) ([]result.Control, error) {
	var proofs []proof.Proof
	if p.profile.PSP != nil {
		proofs = append(proofs, p.pspProofs()...)
	}
	if p.profile.OpenShift != nil {
		proofs = append(proofs, p.sccProofs()...)
	}
	if p.profile.PodSecurity != nil {
		proofs = append(proofs, p.podSecurityProofs()...)
	}
	if len(proofs) == 0 {
		proofs = p.unhardenedProofs()
	}
	return proof.Run(ctx, proofs)
}
