package impact

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/input/dump"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

// Source is a live cluster if it has a Config, and otherwise a dump.
type Source struct {
	Config  *rest.Config
	Context string
	// Paths are files, folders, or - for Stdin.
	Paths []string
	Stdin io.Reader
	// Namespaces narrows the question. Empty means all.
	Namespaces  []string
	HasPolicies bool
}

func (s Source) name() string {
	if s.Config != nil {
		return s.Context
	}
	return strings.Join(s.Paths, ", ")
}

func (s Source) read(ctx context.Context, targetFor func(release.Version) (Target, error), screen *display.Display) (_ census.Cluster, target Target, err error) {
	activity := screen.Activity(s.name())
	defer activity.Close()
	counted := census.New(census.Options{Name: s.name(), Namespaces: s.Namespaces, ForPolicies: s.HasPolicies, Progress: activity.Update})
	counted.Progress.Begin("reading")
	if s.Config != nil {
		target, err = s.readLive(ctx, counted, targetFor)
	} else if err = s.readDump(ctx, counted); err == nil {
		target, err = targetFor(counted.Version)
	}
	if err != nil {
		return census.Cluster{}, target, err
	}
	found := counted.Conclude(target.Profile)
	if counted.Version == (release.Version{}) && !target.IsVersionNamed {
		reason := "the dump does not show it, so " + target.Kubernetes.Series() + " judged; name yours with --kubernetes"
		found.NotChecked = append(found.NotChecked, result.NotChecked{Object: "the cluster's version", Reason: reason})
	}
	for _, name := range s.Namespaces {
		if len(found.Gaps) == 0 && !slices.ContainsFunc(found.Namespaces, func(namespace manifest.Object) bool { return namespace.Namespace() == name }) {
			return found, target, fmt.Errorf("--namespace: %s has no namespace %s; check the name", s.name(), name)
		}
	}
	return found, target, nil
}

func (s Source) readLive(ctx context.Context, counted *census.Census, targetFor func(release.Version) (Target, error)) (Target, error) {
	live, err := census.Connect(ctx, s.Config)
	if err != nil {
		return Target{}, exit.Untested(fmt.Errorf("the context %q: %w", s.Context, err))
	}
	target, err := targetFor(live.Version)
	if err != nil {
		return target, err
	}
	if err := counted.ReadCluster(ctx, live, target.Profile); err != nil {
		return target, exit.Untested(fmt.Errorf("the context %q: %w", s.Context, err))
	}
	return target, nil
}

func (s Source) readDump(ctx context.Context, counted *census.Census) error {
	// Reading a file or a pipe cannot be interrupted, so an interrupt leaves it behind.
	done := make(chan error, 1)
	go func() { done <- s.readPaths(counted) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return exit.Untested(context.Cause(ctx))
	}
}

func (s Source) readPaths(counted *census.Census) (err error) {
	for _, path := range s.Paths {
		if path == "-" {
			err = dump.Read("stdin", s.Stdin, counted)
		} else {
			err = dump.ReadPath(path, counted)
		}
		if err != nil {
			return err
		}
	}
	if counted.IsEmpty() {
		return fmt.Errorf("%s: there is no namespace, workload or pod here; make a dump with %s", s.name(), DumpCommand)
	}
	return nil
}

// DumpCommand writes all that impact needs of a cluster under Pod Security.
const DumpCommand = "kubectl get -A -o json namespaces,nodes,pods,rc,deploy,rs,sts,ds,jobs,cronjobs,limitranges,mutatingwebhookconfigurations"
