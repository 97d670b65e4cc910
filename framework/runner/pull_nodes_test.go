//go:build nodes

package runner_test

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// brokenProxy starts nodes that are offline and does not say so. Their pulls then fail as they do behind a proxy that is down.
type brokenProxy struct{ cluster.Provider }

type behindBrokenProxy struct{ cluster.Cluster }

func (p brokenProxy) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	started, err := p.Provider.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	return behindBrokenProxy{started}, nil
}

func (c behindBrokenProxy) Traits() cluster.Traits {
	traits := c.Cluster.Traits()
	traits.NoRegistry = false
	return traits
}

const pullingCases = `
apiVersion: gauntlet/v1
kind: Scenario
name: s
cluster: {profile: baseline}
cases:
  - {name: awaited, deploy: [{manifest: w.yaml, namespace: awaited}], expect: {state: ready}}
  - name: probed
    deploy: [{manifest: w.yaml, namespace: probed}]
    expect: {state: admitted}
    steps: [{probe: {object: probed/Deployment/w, exec: [id], contains: uid}}]
  - name: asserted
    deploy: [{manifest: w.yaml, namespace: asserted}]
    expect: {state: admitted}
    steps: [{assert: {object: asserted/Deployment/w, has: {status: {readyReplicas: 1}}}}]
`

func TestNodesAPullThatTheMachineBreaksIsAnErrorInEveryKindOfStep(t *testing.T) {
	options := nodeOptions(t)
	options.Provider = brokenProxy{options.Provider}
	options.Timeouts.Settle = 12 * time.Second
	dir := testenv.WriteFiles(t, map[string]string{"s.yaml": pullingCases, "w.yaml": workload("Deployment", "", "")})
	results := runPlan(t, planFor(t, kind.Provider{}, filepath.Join(dir, "s.yaml"), scenariofile.Overrides{}), options)
	NewWithT(t).Expect(results).To(And(HaveLen(3), HaveEach(And(end(result.Error, "a registry is slow"), HaveField("Reason", ContainSubstring("proxyconnect"))))))
}
