package prove

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/preflight"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/run"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
)

// refusedStart has the violations with which RKE2 would have refused to start, on a cluster that only imitates it.
type refusedStart []violation.Violation

func (r refusedStart) Error() string {
	return "RKE2 would refuse to start: " + r[0].Message
}

// CheckConfiguration makes those of RKE2's start-up checks that need no node. It is for a cluster that only imitates RKE2.
func CheckConfiguration(wanted scenario.Cluster) error {
	if wanted.Profile.Needs().Has(capability.Node) {
		return nil
	}
	return imitateRKE2(wanted, nil)
}

// CheckHost is CheckConfiguration for a profile that needs a node. It runs once the cluster has started.
func CheckHost(ctx context.Context, wanted scenario.Cluster, started cluster.Cluster) error {
	switch {
	case !wanted.Profile.Needs().Has(capability.Node) || len(started.Nodes()) == 0:
		return nil
	case started.Traits().UserOwned:
		return imitateRKE2(wanted, nil)
	default:
		return imitateRKE2(wanted, nodeFiles{ctx: ctx, node: started.Nodes()[0]})
	}
}

func imitateRKE2(wanted scenario.Cluster, root fs.FS) error {
	hardening := wanted.Profile
	if !hardening.RKE2.MayRefuseStart() {
		return nil
	}
	refusal, err := preflight.Refusal(preflight.Request{
		Config: hardening.RKE2Config(wanted.Kubernetes), Release: hardening.RKE2.ReleaseFor(wanted.Kubernetes), Root: root,
		// Only the provider rke2 creates the user, so elsewhere it is looked for only if the case is about it.
		Agent: !hardening.RKE2.NoEtcdUser,
	})
	if len(refusal) > 0 {
		return refusedStart(refusal)
	}
	return err
}

// nodeFiles reads whole files of a node.
type nodeFiles struct {
	ctx  context.Context
	node cluster.Node
}

func (n nodeFiles) ReadFile(name string) ([]byte, error) {
	return n.node.Exec(n.ctx, nil, "cat", "/"+name)
}

func (nodeFiles) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: errors.ErrUnsupported}
}

// refusalIn returns the violations with which a cluster would not start, if that is what the error is.
func refusalIn(err error) []violation.Violation {
	if imitated, ok := errors.AsType[refusedStart](err); ok {
		return imitated
	}
	if errors.Is(err, cluster.ErrNodeRefused) {
		return cis.FromNodeStart(err.Error())
	}
	return nil
}

// Unstarted fills in the result of a case whose cluster did not start, or failed its controls.
func Unstarted(blank result.Result, group plan.Group, c scenario.Case, err error) result.Result {
	if run.IsSkip(err) {
		return blank.Ended(result.Skip, err.Error())
	}
	if failed, ok := errors.AsType[controlError](err); ok {
		blank.Controls = failed.Controls
		blank.CIS = failed.CIS
	}
	blank.Attempts = 1
	blank.BadPolicy = host.IsBadPolicy(err)
	blank.Artifacts = filepath.ToSlash(artifacts.ClusterDir("", group))
	if refusal := refusalIn(err); len(refusal) > 0 {
		blank.Outcome = judgeRefusedStart(c, refusal)
		blank.Steps = []result.Step{{Action: "start", Outcome: blank.Outcome}}
		return blank
	}
	// It may quote a component's log.
	return blank.Ended(result.Error, new(secret.Set).Hide(err.Error()))
}

// judgeRefusedStart passes only a case that has one step, which expects exactly this refusal.
func judgeRefusedStart(c scenario.Case, refusal []violation.Violation) result.Outcome {
	expect := verdict.Expectation{State: result.Ready}
	if len(c.Steps) == 1 && c.Steps[0].Expect != nil {
		expect = *c.Steps[0].Expect
	}
	return verdict.Judge(expect, result.Observation{State: result.Blocked, Violations: refusal})
}
