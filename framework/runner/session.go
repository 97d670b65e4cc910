// Package runner runs cases on a cluster: control, deploy, observe, verdict, clean-up.
package runner

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/control"
	"github.com/gauntlet-e2e/gauntlet/framework/deploy"
	"github.com/gauntlet-e2e/gauntlet/framework/kube"
	"github.com/gauntlet-e2e/gauntlet/framework/observe"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/progress"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

// Options say how to run. Only Provider is required.
type Options struct {
	Provider cluster.Provider
	// Artifacts is the folder for logs and evidence. Without one, none are kept.
	Artifacts string
	// Scratch is where clusters keep their state. It defaults to the system's folder for temporary files.
	Scratch  string
	Timeouts timeout.Config
	Progress progress.Func
}

// Session is a running cluster whose hardening has been proved.
type Session struct {
	// Client is the way in for specs written in Go. Its Klient method gives an e2e-framework client.
	Client *kube.Client

	group    plan.Group
	options  Options
	workDir  string
	logDir   string
	cluster  cluster.Cluster
	watcher  *observe.Watcher
	prover   *control.Prover
	controls []result.Control
	// life ends, with the cause, when the cluster dies or the session is closed.
	life context.Context
	end  context.CancelCauseFunc
}

// ControlError is the error of a cluster that started, but is not hardened as its profile says.
type ControlError struct {
	error
	Controls []result.Control
}

// Open starts the group's cluster and runs the profile's controls. The context bounds only that.
func Open(ctx context.Context, group plan.Group, options Options) (*Session, error) {
	options.Timeouts = options.Timeouts.WithDefaults()
	s := &Session{group: group, options: options}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	err := s.start(ctx)
	if err == nil {
		err = s.prove(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

func (s *Session) start(ctx context.Context) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if s.workDir, err = os.MkdirTemp(s.options.Scratch, "gauntlet-cluster-"); err != nil {
		return fmt.Errorf("creating a folder for the cluster: %w", err)
	}
	if s.logDir, err = s.createLogDir(); err != nil {
		return err
	}
	s.cluster, err = s.options.Provider.Start(ctx, cluster.Spec{
		Kubernetes: s.group.Kubernetes, Profile: s.group.Profile,
		WorkDir: s.workDir, LogDir: s.logDir, Timeouts: s.options.Timeouts, Progress: s.options.Progress,
	})
	if err != nil {
		return err
	}
	go func() {
		select {
		case cause := <-s.cluster.Failure():
			s.end(cause)
		case <-s.life.Done():
		}
	}()
	return nil
}

func (s *Session) prove(ctx context.Context) error {
	s.options.Progress.Begin("proving the profile")
	ctx, release := s.whileAlive(ctx)
	defer release()
	ctx, cancel := timeout.Within(ctx, s.options.Timeouts.Control, "proving the profile")
	defer cancel()
	if err := s.prepare(ctx); err != nil {
		return withCause(ctx, err)
	}
	var err error
	if s.controls, err = s.prover.Profile(ctx); err != nil {
		return ControlError{error: withCause(ctx, err), Controls: s.controls}
	}
	return nil
}

func (s *Session) prepare(ctx context.Context) (err error) {
	if s.Client, err = kube.Connect(ctx, s.cluster.RESTConfig()); err != nil {
		return err
	}
	if s.Client.Version != s.group.Kubernetes {
		return fmt.Errorf("the API server is %s, not the %s that was asked for", s.Client.Version, s.group.Kubernetes)
	}
	if s.watcher, err = observe.Watch(s.life, s.Client); err != nil {
		return err
	}
	objects, err := s.group.Profile.Objects()
	if err != nil {
		return err
	}
	policies := s.newDeployment()
	if err := errors.Join(policies.Prerequisites(ctx, objects), policies.Refused()); err != nil {
		return fmt.Errorf("installing the profile: %w", err)
	}
	if s.prover, err = control.NewProver(ctx, s.Client, s.group.Profile, s.options.Timeouts); err != nil {
		return err
	}
	return s.watcher.Synced(ctx)
}

func (s *Session) newDeployment() *deploy.Deployment {
	return deploy.New(deploy.Target{
		Client: s.Client, RunsPods: s.options.Provider.Capabilities().Has(capability.Node), Timeouts: s.options.Timeouts,
	})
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

// withCause prefers the reason why a context ended to the "context canceled" that a request makes of it.
func withCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}

// Close stops the cluster and removes its state, even if the context has ended.
func (s *Session) Close(ctx context.Context) error {
	s.end(errors.New("the cluster was stopped"))
	var err error
	if s.cluster != nil {
		ctx, cancel := timeout.Within(context.WithoutCancel(ctx), s.options.Timeouts.Cleanup, "stopping the cluster")
		defer cancel()
		err = s.cluster.Stop(ctx)
	}
	return errors.Join(err, os.RemoveAll(s.workDir))
}
