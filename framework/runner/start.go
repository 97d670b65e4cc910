package runner

import (
	"context"
	"errors"
	"io/fs"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/preflight"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

// refusedStart is what RKE2 would have ended with, on a cluster that only imitates it.
type refusedStart []violation.Violation

func (r refusedStart) Error() string {
	return "RKE2 would refuse to start: " + r[0].Message
}

// checkConfiguration needs no cluster, so it comes first where the nodes have no say.
func (s *Session) checkConfiguration(context.Context) error {
	if s.group.Profile.Needs().Has(capability.Node) {
		return nil
	}
	return s.imitateRKE2(nil)
}

func (s *Session) checkHost(ctx context.Context) error {
	if !s.group.Profile.Needs().Has(capability.Node) || !s.runsPods() {
		return nil
	}
	if s.cluster.Traits().Borrowed {
		return s.imitateRKE2(nil)
	}
	return s.imitateRKE2(nodeFiles{ctx: ctx, node: s.cluster.Nodes()[0]})
}

// imitateRKE2 makes RKE2's own checks where RKE2 does not run.
func (s *Session) imitateRKE2(root fs.FS) error {
	hardening := s.group.Profile
	if !hardening.RKE2.MayBeRefused() || s.options.Provider.Capabilities().Has(capability.RKE2) {
		return nil
	}
	refusal, err := preflight.Refusal(preflight.Request{
		Config: hardening.RKE2Config(s.group.Kubernetes), Release: hardening.RKE2.ReleaseFor(s.group.Kubernetes), Root: root,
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

// isSkip tells an error that means that a case cannot be proved here from one that means that something is broken.
func isSkip(err error) bool {
	_, unprovable := errors.AsType[cluster.Unprovable](err)
	return unprovable || errors.Is(err, asset.ErrUnavailable)
}
