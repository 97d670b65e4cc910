package runner

import (
	"context"
	"errors"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// Keep writes a kubeconfig for the cluster, and marks it in the ledger as kept on purpose.
func (s *Session) Keep() (ledger.Record, error) {
	if s.entry == nil {
		return ledger.Record{}, errors.New("a cluster can be kept only with a ledger")
	}
	if len(s.group.Cases) == 0 {
		s.entry.Group = s.group.Name
		if err := s.prepareForReuse(); err != nil {
			return ledger.Record{}, err
		}
	}
	var err error
	if s.entry.Kubeconfig, err = s.Kubeconfig(); err != nil {
		return ledger.Record{}, err
	}
	return s.entry.Record, s.entry.Save()
}

func (s *Session) prepareForReuse() error {
	keep := s.site.Cluster.Traits().BeforeKeep
	if keep == nil {
		return nil
	}
	ctx, cancel := timeout.Within(s.life, s.options.Timeouts.Control, "reading the cluster that is to be kept")
	defer cancel()
	if err := s.site.Engines.Release(ctx); err != nil {
		return err
	}
	return keep(ctx)
}

// Wait returns when the cluster dies or the context ends.
func (s *Session) Wait(ctx context.Context) {
	select {
	case <-s.life.Done():
	case <-ctx.Done():
	}
}

// handBack leaves a cluster that later runs will use as this session found it.
func (s *Session) handBack(ctx context.Context) error {
	cleared := s.site.Cluster.Traits().MarkClean
	if cleared == nil {
		return nil
	}
	ctx, cancel := timeout.Within(context.WithoutCancel(ctx), s.options.Timeouts.Cleanup, "removing the controls' namespace")
	defer cancel()
	if err := errors.Join(s.hardening.Prover.Close(ctx), s.site.Engines.Release(ctx)); err != nil {
		return err
	}
	return cleared()
}

// Kubeconfig writes a file with an administrator's credentials, and returns its path. The file goes with the cluster.
func (s *Session) Kubeconfig() (string, error) {
	file := filepath.Join(s.workDir, "admin.kubeconfig")
	return file, clientcmd.WriteToFile(kube.Kubeconfig(s.Name, s.site.Cluster.RESTConfig()), file)
}
