package runner

import (
	"context"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/internal/prove"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// isRKE2 reports whether RKE2 itself runs, and so makes its own checks.
func (s *Session) isRKE2() bool {
	return s.options.Provider.Capabilities().Has(capability.RKE2)
}

func (s *Session) checkConfiguration(context.Context) error {
	if s.isRKE2() {
		return nil
	}
	return prove.CheckConfiguration(s.group.Cluster)
}

func (s *Session) checkHost(ctx context.Context) error {
	if s.isRKE2() {
		return nil
	}
	return prove.CheckHost(ctx, s.group.Cluster, s.site.Cluster)
}

func (s *Session) target() prove.Target {
	return prove.Target{
		Site: s.site, Started: s.group.Profile, IsRKE2: s.isRKE2(),
		Watch: func() (*observe.Watcher, error) { return observe.Watch(s.life, s.Client, s.site.Cluster.Traits()) },
	}
}

func (s *Session) prove(ctx context.Context) (err error) {
	ctx, release := s.whileAlive(ctx)
	defer release()
	if s.hardening, err = s.target().AtStart(ctx); err == nil {
		s.group.Profile = s.hardening.Profile
	}
	return err
}
