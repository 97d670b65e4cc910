// Package runner runs cases on a cluster: control, deploy, observe, verdict, clean-up.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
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

	group   plan.Group
	options Options
	workDir string
	logDir  string
	entry   *ledger.Entry
	cluster cluster.Cluster
	images  *image.Supplier
	proved  proved
	rancher rancherLink
	secrets secret.Set
	// allValues are those of every case so far, for the logs that the cases share.
	allValues outline.Values
	masked    maskedLogs
	// idlePolicies are those of the profile that may have no effect.
	idlePolicies []result.NotChecked
	// life ends, with the cause, when the cluster dies or the session is closed.
	life context.Context
	end  context.CancelCauseFunc
}

// Open starts the group's cluster and runs the profile's controls. The context bounds only that.
func Open(ctx context.Context, group plan.Group, options Options) (*Session, error) {
	chosen := options.Timeouts
	options.Timeouts = chosen.WithDefaults()
	s := &Session{Name: ledger.Prefix + rand.String(8), group: group, options: options}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	start := func(ctx context.Context) error { return s.start(ctx, chosen) }
	for _, step := range []func(context.Context) error{s.register, s.checkConfiguration, start, s.checkHost, s.connect, s.proveAtStart} {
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
	if s.logDir, err = s.createLogDir(); err == nil && s.options.Artifacts != "" {
		go s.keepMasking()
	}
	return err
}

// start is given the bounds that the caller chose, which the pace of the cluster does not change.
func (s *Session) start(ctx context.Context, chosen timeout.Config) error {
	started, err := s.options.Provider.Start(ctx, cluster.Spec{
		Name: s.Name, Kubernetes: s.group.Kubernetes, AnyPatch: s.group.AnyPatch, Profile: s.group.Profile,
		WorkDir: s.workDir, LogDir: s.logDir, Timeouts: s.options.Timeouts, Progress: s.options.Progress,
	})
	if errors.Is(err, cluster.ErrLeftovers) && s.entry != nil {
		err, s.entry = errors.Join(err, s.entry.Release()), nil
	}
	if err != nil {
		return err
	}
	traits := started.Traits()
	s.options.Timeouts, s.options.Images.Offline = chosen.SlowedBy(traits.Slowdown), s.options.Images.Offline || traits.Isolated
	s.cluster, s.group.Genuine = started, slices.Concat(s.group.Genuine, traits.Genuine)
	s.images = image.NewSupplier(s.ownNodes(), s.options.Images)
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
	ctx, cancel := s.within(ctx, s.options.Timeouts.Control, "connecting")
	defer cancel()
	owner, isBorrowed := "", s.cluster.Traits().Borrowed
	if isBorrowed {
		owner = s.Name
	}
	if s.Client, err = kube.ConnectAs(ctx, s.cluster.RESTConfig(), owner); err != nil {
		return withCause(ctx, err)
	}
	wanted, got := s.group.Kubernetes, s.Client.Version
	if got != wanted && (!s.group.AnyPatch || got.Series() != wanted.Series()) {
		if err = fmt.Errorf("the API server is %s, not the %s that was asked for", got, wanted); isBorrowed {
			return cluster.Unprovable(err.Error())
		}
		return err
	}
	s.group.Kubernetes = got
	return nil
}

func (s *Session) runsPods() bool {
	return len(s.cluster.Nodes()) > 0
}

// ownNodes are those on which commands may be run.
func (s *Session) ownNodes() []cluster.Node {
	if s.cluster.Traits().Borrowed {
		return nil
	}
	return s.cluster.Nodes()
}

func (s *Session) newDeployment(awaitPolicies func(context.Context) error) *deploy.Deployment {
	return deploy.New(deploy.Target{Client: s.Client, Nodes: s.cluster.Nodes(), Timeouts: s.options.Timeouts, AwaitPolicies: awaitPolicies})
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

// within is whileAlive with a bound.
func (s *Session) within(ctx context.Context, bound time.Duration, what string) (context.Context, func()) {
	ctx, release := s.whileAlive(ctx)
	ctx, cancel := timeout.Within(ctx, bound, what)
	return ctx, func() {
		cancel()
		release()
	}
}

// withCause prefers the reason why a context ended to the "context canceled" that a request makes of it.
func withCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && err != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}

// Close stops the cluster and removes its state, even if the context has ended.
// The ledger keeps the record of a cluster that could not be removed.
func (s *Session) Close(ctx context.Context) error {
	s.end(errors.New("the cluster was stopped"))
	err := s.closeRancher(ctx)
	if s.cluster != nil {
		ctx, cancel := timeout.Within(context.WithoutCancel(ctx), s.options.Timeouts.Cleanup, "stopping the cluster")
		defer cancel()
		err = errors.Join(err, s.cluster.Stop(ctx))
	}
	err = errors.Join(err, s.hideInLogs(), os.RemoveAll(s.workDir))
	switch {
	case s.entry == nil:
		return err
	case err != nil:
		return errors.Join(err, s.entry.Release())
	default:
		return s.entry.Remove()
	}
}
