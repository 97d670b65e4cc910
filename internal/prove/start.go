package prove

import (
	"context"
	"errors"
	"io/fs"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/preflight"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

// refusedStart is what RKE2 would have ended with, on a cluster that only imitates it.
type refusedStart []violation.Violation

func (r refusedStart) Error() string {
	return "RKE2 would refuse to start: " + r[0].Message
}

// Configuration makes those of RKE2's checks that need no cluster. It is for a cluster that only imitates RKE2.
func Configuration(wanted scenario.Cluster) error {
	if wanted.Profile.Needs().Has(capability.Node) {
		return nil
	}
	return imitateRKE2(wanted, nil)
}

// Host is Configuration for a profile in which the nodes have a say.
func Host(ctx context.Context, wanted scenario.Cluster, started cluster.Cluster) error {
	switch {
	case !wanted.Profile.Needs().Has(capability.Node) || len(started.Nodes()) == 0:
		return nil
	case started.Traits().Borrowed:
		return imitateRKE2(wanted, nil)
	default:
		return imitateRKE2(wanted, nodeFiles{ctx: ctx, node: started.Nodes()[0]})
	}
}

func imitateRKE2(wanted scenario.Cluster, root fs.FS) error {
	hardening := wanted.Profile
	if !hardening.RKE2.MayBeRefused() {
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
