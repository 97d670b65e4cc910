// Package runner starts a cluster, proves its hardening, runs cases on it, and stops it.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/run"
	"github.com/gauntlet-e2e/gauntlet/internal/run/evidence"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
)

// Options say how to run. Only Provider is required.
type Options struct {
	Provider cluster.Provider
	// Artifacts is the folder for logs and evidence. Without one, none are kept.
	Artifacts string
	// FullEvidence saves objects with all their values but for those of Secrets, and not only with those that a verdict can rest on.
	FullEvidence bool
	// Scratch is where clusters keep their state. It defaults to the system's folder for temporary files.
	Scratch string
	// Ledger, if set, has a record of each cluster for as long as it exists.
	Ledger ledger.Ledger
	Images image.Options
	// Rancher is the server for cases that import their cluster. Without one, such a case starts its own.
	Rancher  rancher.Options
	Timeouts timeout.Config
	Progress progress.Func
	// Keep, if set, is handed a group's last session, with the last cases' objects in it, and must close it.
	Keep func(*Session)
}

// Session is a running cluster whose hardening has been proved.
type Session struct {
	// Name is unique on this machine.
	Name string
	// Client is the way in for specs written in Go. Its Klient method gives an e2e-framework client.
	Client *kube.Client

	group     plan.Group
	options   Options
	workDir   string
	entry     *ledger.Entry
	site      run.Site
	hardening run.Hardening
	evidence  evidence.Cluster
	rancher   rancher.Link
	// life ends, with the cause, when the cluster dies or the session is closed.
	life context.Context
	end  context.CancelCauseFunc
}

// Open starts the group's cluster and runs the profile's controls. The context bounds only that.
func Open(ctx context.Context, group plan.Group, options Options) (*Session, error) {
	chosen := options.Timeouts
	options.Timeouts = chosen.WithDefaults()
	s := &Session{Name: ledger.Prefix + rand.String(8), group: group, options: options}
	s.evidence = evidence.Cluster{Artifacts: options.Artifacts, IsFull: options.FullEvidence}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	start := func(ctx context.Context) error { return s.start(ctx, chosen) }
	for _, step := range []func(context.Context) error{s.register, s.checkConfiguration, start, s.checkHost, s.connect, s.prove} {
		err := context.Cause(ctx)
		if err == nil {
			err = step(ctx)
		}
		if err != nil {
			return nil, errors.Join(err, s.Close(ctx))
		}
	}
	return s, nil
}

// register records the cluster before it makes its folder, so that no kill leaves a folder that is not in the ledger.
func (s *Session) register(ctx context.Context) (err error) {
	if s.workDir, err = filepath.Abs(filepath.Join(cmp.Or(s.options.Scratch, os.TempDir()), s.Name+"-"+rand.String(10))); err != nil {
		return err
	}
	if s.options.Ledger != "" {
		if s.entry, err = s.options.Ledger.Add(ledger.Record{
			Name: s.Name, Provider: s.options.Provider.Name(), Site: cluster.SiteOf(ctx, s.options.Provider), Title: s.group.Title(), WorkDir: s.workDir,
		}); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.workDir), 0o700), os.Mkdir(s.workDir, 0o700)); err != nil {
		return fmt.Errorf("creating a folder for the cluster: %w", err)
	}
	return s.evidence.Open(s.life, s.group, s.workDir)
}

// start starts the cluster. chosen has the time-outs that the caller set, which stay as they are even on a slow cluster.
func (s *Session) start(ctx context.Context, chosen timeout.Config) error {
	started, err := s.options.Provider.Start(ctx, cluster.Spec{
		Name: s.Name, Kubernetes: s.group.Kubernetes, AnyPatch: s.group.AnyPatch, Profile: s.group.Profile,
		WorkDir: s.workDir, LogDir: s.evidence.LogDir, Timeouts: s.options.Timeouts, Progress: s.options.Progress,
	})
	if errors.Is(err, cluster.ErrLeftovers) && s.entry != nil {
		err = errors.Join(err, s.entry.Release())
		s.entry = nil
	}
	if err != nil {
		return err
	}
	traits := started.Traits()
	s.options.Timeouts = chosen.SlowedBy(traits.Slowdown)
	s.options.Images.Offline = s.options.Images.Offline || traits.NoRegistry
	s.group.NotModelled = slices.Concat(s.group.NotModelled, traits.NotModelled)
	s.group.SELinuxPolicy = traits.SELinuxPolicy
	s.site = run.Site{Cluster: started, Timeouts: s.options.Timeouts, Progress: s.options.Progress}
	s.site.Images = image.NewSupplier(s.site.OwnNodes(), s.options.Images)
	s.rancher = rancher.Link{
		Options: s.options.Rancher, Name: s.Name, Cluster: started, Offline: s.options.Images.Offline,
		Timeouts: s.options.Timeouts, Progress: s.options.Progress, Secrets: &s.evidence.Secrets, BeforeServer: s.recordServer,
	}
	go func() {
		select {
		case cause := <-started.Failure():
			s.end(cause)
		case <-s.life.Done():
		}
	}()
	return nil
}

func (s *Session) connect(ctx context.Context) (err error) {
	ctx, release := s.whileAlive(ctx)
	defer release()
	ctx, cancel := timeout.Within(ctx, s.options.Timeouts.Control, "connecting")
	defer cancel()
	owner := ""
	isUserOwned := s.site.Cluster.Traits().UserOwned
	if isUserOwned {
		owner = s.Name
	}
	if s.Client, err = kube.ConnectAs(ctx, s.site.Cluster.RESTConfig(), owner); err != nil {
		return timeout.Cause(ctx, err)
	}
	s.site.Client = s.Client
	if traits := s.site.Cluster.Traits(); traits.OnLoopback {
		s.site.Engines = &host.Host{Config: host.Config{
			Client: s.Client, Assets: traits.Assets, WorkDir: s.workDir, LogDir: s.evidence.LogDir,
			Timeouts: s.options.Timeouts, Progress: s.options.Progress, Fail: s.end,
		}}
	}
	wanted := s.group.Kubernetes
	got := s.Client.Version
	if got != wanted && (!s.group.AnyPatch || got.Series() != wanted.Series()) {
		err = fmt.Errorf("the API server is %s, not the %s that was asked for", got, wanted)
		if isUserOwned {
			return cluster.Unprovable(err.Error())
		}
		return err
	}
	s.group.Kubernetes = got
	return nil
}

// whileAlive returns a context that also ends when the cluster does.
func (s *Session) whileAlive(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Close stops the cluster and removes its state, even if the context has ended.
// The ledger keeps the record of a cluster that could not be removed.
func (s *Session) Close(ctx context.Context) error {
	s.end(errors.New("the cluster was stopped"))
	err := errors.Join(s.rancher.Close(ctx), s.site.Engines.Close())
	if s.site.Cluster != nil {
		ctx, cancel := timeout.Within(context.WithoutCancel(ctx), s.options.Timeouts.Cleanup, "stopping the cluster")
		defer cancel()
		err = errors.Join(err, s.site.Cluster.Stop(ctx))
	}
	err = errors.Join(err, s.evidence.Close(), os.RemoveAll(s.workDir))
	switch {
	case s.entry == nil:
		return err
	case err != nil:
		return errors.Join(err, s.entry.Release())
	default:
		return s.entry.Remove()
	}
}

func (s *Session) recordServer() error {
	if s.entry == nil {
		return nil
	}
	s.entry.RancherServer = true
	return s.entry.Save()
}
