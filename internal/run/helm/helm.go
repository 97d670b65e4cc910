// Package helm installs, upgrades and uninstalls releases with Helm's own actions. Helm renders, orders and runs the hooks.
// The objects go in through a Target, so that they are judged and removed as all others are.
package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"slices"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// Target is where a release's objects go. An error of any method ends the action, and is returned as it is.
type Target interface {
	// Apply creates the objects, or changes them to be as given.
	Apply(ctx context.Context, objects []manifest.Object) error
	// AwaitHook returns once Helm may go on after a hook that has been applied.
	AwaitHook(ctx context.Context, hook []manifest.Object) error
	Withdraw(ctx context.Context, objects []manifest.Object) error
}

// Failure is an error of Helm itself about a release, such as for a kind that the cluster does not have.
type Failure struct{ error }

var errNotInstalled = errors.New("it is not installed")

// Releases are one case's Helm releases. Their history is kept in memory, so the cluster holds nothing but their objects.
type Releases struct {
	// TakesOwnership lets a release have objects that are in the cluster already, such as its policies once they have been loaded.
	TakesOwnership bool

	config    *rest.Config
	installed map[string]installed
	asked     chart.Lookups
}

type installed struct {
	chart.Release
	history *storage.Storage
	// revisions has what each revision in the history was deployed with, by its number.
	revisions map[int]chart.Release
}

// revision returns the number of the newest revision, or 0.
func (i installed) revision() int {
	all, _ := i.history.History(i.Name) // it fails only for a release with no revision
	return len(all)
}

// noteRevision records the newest revision, unless the action has failed before it made one.
func (i installed) noteRevision() {
	if _, isKnown := i.revisions[i.revision()]; !isKnown && i.revision() > 0 {
		i.revisions[i.revision()] = i.Release
	}
}

// New starts with no release.
func New(config *rest.Config) *Releases {
	return &Releases{config: config, installed: map[string]installed{}, asked: chart.Lookups{}}
}

// Deploy works like helm upgrade --install --reset-values.
func (r *Releases) Deploy(ctx context.Context, release chart.Release, target Target) error {
	loaded, values, err := release.Load()
	if err != nil {
		return err
	}
	// Helm renders in this process with no limit. A chart that uses lookup may now take another path, so render it with limits first.
	if release.QueriesCluster() {
		if _, err := r.Render(ctx, release); errors.Is(err, limit.ErrExceeded) {
			return err
		}
	}
	current, known := r.installed[release.Name]
	if known && current.Namespace != release.Namespace {
		return Failure{fmt.Errorf("it is installed in %s, and an upgrade cannot move it; uninstall it first", current.Namespace)}
	}
	if !known {
		memory := driver.NewMemory()
		memory.SetNamespace(release.Namespace)
		current.history = storage.Init(memory)
		current.revisions = map[int]chart.Release{}
	}
	current.Release = release
	r.installed[release.Name] = current
	defer current.noteRevision()
	// If its context ended, Helm would return and leave its work running. The target's calls fail instead, which ends the work.
	lasting := context.WithoutCancel(ctx)
	return r.perform(ctx, current, target, func(config *action.Configuration) (err error) {
		if _, absent := current.history.Last(release.Name); absent != nil {
			install := action.NewInstall(config)
			install.ReleaseName = release.Name
			install.Namespace = release.Namespace
			install.TakeOwnership = r.TakesOwnership
			_, err = install.RunWithContext(lasting, loaded, values)
			return err
		}
		upgrade := action.NewUpgrade(config)
		upgrade.Namespace = release.Namespace
		upgrade.ResetValues = true
		upgrade.TakeOwnership = r.TakesOwnership
		_, err = upgrade.RunWithContext(lasting, release.Name, loaded, values)
		return err
	})
}

// Uninstall works like helm uninstall.
func (r *Releases) Uninstall(ctx context.Context, name string, target Target) error {
	current, known := r.installed[name]
	if !known {
		return Failure{errNotInstalled}
	}
	err := r.perform(ctx, current, target, func(config *action.Configuration) error {
		_, err := action.NewUninstall(config).Run(name)
		return err
	})
	if err == nil {
		delete(r.installed, name)
	}
	return err
}

// RollBack works like helm rollback. A revision of 0 is the one before the newest.
func (r *Releases) RollBack(ctx context.Context, name string, revision int, target Target) error {
	current, known := r.installed[name]
	if !known {
		return Failure{errNotInstalled}
	}
	revision = cmp.Or(revision, current.revision()-1)
	if current.Release, known = current.revisions[revision]; !known {
		return Failure{fmt.Errorf("it has no revision %d to go back to", revision)}
	}
	r.installed[name] = current
	defer current.noteRevision()
	return r.perform(ctx, current, target, func(config *action.Configuration) error {
		rollback := action.NewRollback(config)
		rollback.Version = revision
		return rollback.Run(name)
	})
}

// Test works like helm test, except that it fails for a release that has no test.
func (r *Releases) Test(ctx context.Context, name string, target Target) error {
	current, known := r.installed[name]
	if !known {
		return Failure{errNotInstalled}
	}
	counted := &testCounter{Target: target}
	return r.perform(ctx, current, counted, func(config *action.Configuration) error {
		_, deleteHooks, err := action.NewReleaseTesting(config).Run(name)
		if err = cmp.Or(err, deleteHooks()); err == nil && counted.tests == 0 {
			return errors.New("it has no test")
		}
		return err
	})
}

// testCounter counts the hooks whose end Helm waits for.
type testCounter struct {
	Target
	tests int
}

func (t *testCounter) AwaitHook(ctx context.Context, hook []manifest.Object) error {
	for _, object := range hook {
		if kind := object.Body.GetKind(); kind == "Pod" || kind == "Job" {
			t.tests++
		}
	}
	return t.Target.AwaitHook(ctx, hook)
}

// Installed returns the releases, in order of name.
func (r *Releases) Installed() (releases []chart.Release) {
	for _, name := range slices.Sorted(maps.Keys(r.installed)) {
		releases = append(releases, r.installed[name].Release)
	}
	return releases
}

// Render renders a release against the cluster as it is now, and sends nothing.
func (r *Releases) Render(ctx context.Context, release chart.Release) (chart.Rendered, error) {
	server, err := connect(ctx, r.config)
	if err != nil {
		return chart.Rendered{}, err
	}
	capabilities, err := server.capabilities()
	if err != nil {
		return chart.Rendered{}, err
	}
	return release.Render(ctx, chart.Server{Capabilities: capabilities, Config: server.config, Asked: r.asked})
}

// Forget drops a release's history and leaves its objects, so that its next Deploy is an install, with the hooks of one.
func (r *Releases) Forget(name string) {
	delete(r.installed, name)
}

// Namespace returns an installed release's namespace, or "".
func (r *Releases) Namespace(name string) string {
	return r.installed[name].Namespace
}

func (r *Releases) perform(ctx context.Context, current installed, target Target, run func(*action.Configuration) error) error {
	server, err := connect(ctx, r.config)
	if err != nil {
		return err
	}
	server.claimed = current.APIVersions
	adapter := &adapter{Client: helmkube.New(server), ctx: ctx, server: server, release: current.Release, target: target}
	adapter.Namespace = current.Namespace
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	config.RESTClientGetter = server
	config.KubeClient = adapter
	config.Releases = current.history
	err = run(config)
	_, unreachable := errors.AsType[*url.Error](err)
	switch {
	// Helm drops some errors, and turns others into text.
	case adapter.fault != nil:
		return adapter.fault
	case err == nil, unreachable, ctx.Err() != nil:
		return err
	default:
		return Failure{err}
	}
}
