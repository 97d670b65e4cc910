package control

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
)

// Controllers proves that the controller manager is still at work. After a time-out, it tells a workload that is
// stuck from a cluster that is.
func (p *Prover) Controllers(ctx context.Context) ([]result.Control, error) {
	ctx, cancel := timeout.Within(ctx, p.timeouts.CatchUp, "waiting for the controller manager")
	defer cancel()
	return proof.Run(ctx, []proof.Proof{{Name: "the controllers are at work", Prove: func(ctx context.Context) (string, error) {
		namespace, err := CreateNamespace(ctx, p.client, nil)
		if err != nil {
			return "", err
		}
		return "a new namespace got its service account", p.client.Typed.CoreV1().Namespaces().Delete(ctx, namespace, metav1.DeleteOptions{})
	}}})
}

// Kubelets proves that the kubelets and container runtimes of the named nodes still answer.
func (p *Prover) Kubelets(ctx context.Context, nodes []string) ([]result.Control, error) {
	ctx, cancel := timeout.Within(ctx, p.timeouts.CatchUp, "waiting for the kubelets")
	defer cancel()
	var proofs []proof.Proof
	for _, node := range nodes {
		proofs = append(proofs, proof.Proof{Name: "the node " + node + " is at work", Prove: func(ctx context.Context) (string, error) {
			_, err := p.client.RunningPods(ctx, node)
			return "its kubelet and its container runtime answer", err
		}})
	}
	return proof.Run(ctx, proofs)
}
