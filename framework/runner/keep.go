package runner

import (
	"context"
	"errors"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/ledger"
)

// Keep writes a kubeconfig for the cluster, and marks it in the ledger as kept on purpose.
func (s *Session) Keep() (ledger.Record, error) {
	if s.entry == nil {
		return ledger.Record{}, errors.New("a cluster can be kept only with a ledger")
	}
	s.entry.Kubeconfig = filepath.Join(s.entry.WorkDir, "admin.kubeconfig")
	if err := clientcmd.WriteToFile(cluster.Kubeconfig(s.Name, s.cluster.RESTConfig()), s.entry.Kubeconfig); err != nil {
		return ledger.Record{}, err
	}
	return s.entry.Record, s.entry.Save()
}

// Wait returns when the cluster dies or the context ends.
func (s *Session) Wait(ctx context.Context) {
	select {
	case <-s.life.Done():
	case <-ctx.Done():
	}
}
