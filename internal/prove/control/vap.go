package control

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
)

//go:embed vap-fence.yaml.tmpl
var policyFenceTemplate string

// AwaitPolicies proves that the server has loaded every change so far to ValidatingAdmissionPolicies and their bindings. The server loads
// them in order, about once a second, so it is enough to see that one new policy works.
func (p *Prover) AwaitPolicies(ctx context.Context) ([]result.Control, error) {
	return proof.Run(ctx, []proof.Proof{{Name: "admission policies are in force", Prove: func(ctx context.Context) (string, error) {
		name := kube.FencePrefix + rand.String(8)
		return "a policy that came after them warned", withObjects(ctx, p, policyFenceTemplate, name, func(ctx context.Context) error {
			return p.mustWarnOf(ctx, name)
		})
	}}})
}

// mustWarnOf checks that the new policy warns. A warning comes even if one of the user's policies refuses the object.
func (p *Prover) mustWarnOf(ctx context.Context, fence string) error {
	var warnings []string
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fence, Labels: map[string]string{fence: ""}}}
	_, err := p.client.Typed.CoreV1().ConfigMaps(p.namespace).Create(kube.CollectWarnings(ctx, &warnings), probe, dryRun())
	switch {
	case slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, fence) }):
		return nil
	case err != nil && !kube.IsRefusal(err):
		return timeout.Final(err)
	default:
		return errors.New("a new policy has no effect")
	}
}
