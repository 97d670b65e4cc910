package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// ErrNeedsCluster is wrapped by the error of a template that queries the cluster, and so may render once there is one.
var ErrNeedsCluster = errors.New("the chart asks the cluster")

// Server is what a chart's templates are told of the cluster.
type Server struct {
	Capabilities *common.Capabilities
	// Config is for Helm's lookup function, which finds nothing without it.
	Config *rest.Config
	// Asked, if it is not nil, remembers the lookups of earlier renderings. Answering those beforehand saves a rendering.
	Asked Lookups
}

// Lookups is a set of calls of Helm's lookup function.
type Lookups map[lookup]bool

// Rendered is all that a release can put in a cluster. Patches are not applied.
type Rendered struct {
	// Installed is what helm install sends, and Later what only a test, an upgrade, a rollback or a deletion would add or change.
	Installed, Later []manifest.Object
	// UpgradeFault is set if the chart renders only for an install.
	UpgradeFault error
}

// Preview renders the release without a cluster. Templates see the given kinds in addition to those of Kubernetes.
func (r Release) Preview(kubernetes release.Version, kinds []schema.GroupVersionKind) ([]manifest.Object, error) {
	server, err := Imagine(kubernetes, kinds)
	if err != nil {
		return nil, err
	}
	rendered, err := r.Render(context.Background(), server)
	return slices.Concat(rendered.Installed, rendered.Later), err
}

// Imagine describes a server that does not run: it has the given kinds in addition to those of Kubernetes, and no objects.
func Imagine(kubernetes release.Version, kinds []schema.GroupVersionKind) (Server, error) {
	version, err := common.ParseKubeVersion(kubernetes.Tag())
	if err != nil {
		return Server{}, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Clone(capabilities.APIVersions)
	for _, kind := range kinds {
		capabilities.APIVersions = append(capabilities.APIVersions, kind.GroupVersion().String(), path.Join(kind.GroupVersion().String(), kind.Kind))
	}
	return Server{Capabilities: capabilities}, nil
}

// Render renders the release for an install and, if its templates can tell the two apart, for an upgrade.
func (r Release) Render(ctx context.Context, server Server) (Rendered, error) {
	first, err := r.render(ctx, server, common.ReleaseOptions{Revision: 1, IsInstall: true})
	if err != nil {
		return Rendered{}, err
	}
	var rendered Rendered
	for _, object := range first {
		if IsInstalled(object) {
			rendered.Installed = append(rendered.Installed, object)
		}
		// A hook's account and grants may be deleted after the install, and made again for the next event.
		hasLaterEvent := slices.ContainsFunc(Events(object), func(event string) bool { return !isInstallEvent(event) })
		if !IsInstalled(object) || hasLaterEvent && IsGrant(object) {
			rendered.Later = append(rendered.Later, object)
		}
	}
	if r.mayDifferOnUpgrade() {
		var second []manifest.Object
		second, rendered.UpgradeFault = r.render(ctx, server, common.ReleaseOptions{Revision: 2, IsUpgrade: true})
		rendered.Later = append(rendered.Later, addedByUpgrade(second, first)...)
	}
	if IsMistypedHook(rendered.UpgradeFault) || errors.Is(rendered.UpgradeFault, limit.ErrExceeded) {
		return Rendered{}, rendered.UpgradeFault
	}
	return rendered, nil
}

// render renders once. The child process cannot reach a cluster, so render makes the templates' lookups for it and runs it again.
func (r Release) render(ctx context.Context, server Server, options common.ReleaseOptions) (objects []manifest.Object, _ error) {
	const mostRounds = 10
	job := r.newJob(server, options)
	if server.Config != nil {
		job.lookUp(server, server.Asked)
	}
	out, err := job.run(ctx)
	for round := 0; err == nil && server.Config != nil && round < mostRounds && job.lookUp(server, out.Asked); round++ {
		out, err = job.run(ctx)
	}
	switch {
	case err != nil:
		return nil, err
	case out.NeedsCluster:
		return nil, fmt.Errorf("%w: %w", ErrNeedsCluster, r.withoutValues(errors.New(out.Fault)))
	case out.Fault != "":
		return nil, r.withoutValues(errors.New(out.Fault))
	}
	for _, document := range out.Documents {
		read, err := manifest.Read("what "+document.File+" renders", document.JSON)
		if err != nil && !errors.Is(err, manifest.ErrNoObjects) {
			return nil, r.withoutValues(err)
		}
		objects = append(objects, read...)
	}
	return objects, checkHooks(objects)
}

func (r Release) newJob(server Server, options common.ReleaseOptions) renderJob {
	options.Name = r.Name
	options.Namespace = r.Namespace
	return renderJob{
		Files: r.Files, Values: r.Values, Settings: r.Settings, Options: options, Found: map[lookup]lookupResult{},
		Kubernetes: server.Capabilities.KubeVersion, APIVersions: slices.Concat(server.Capabilities.APIVersions, r.APIVersions),
	}
}

// withoutValues hides the user's values in an error, since templates and schemas quote them.
func (r Release) withoutValues(err error) error {
	var defaults []json.RawMessage
	for name, content := range r.Files {
		if path.Base(name) == "values.yaml" {
			encoded, _ := yaml.YAMLToJSON(content) // no template has seen a file that does not parse
			defaults = append(defaults, encoded)
		}
	}
	return secret.HideSettings(err, r.GivenValues(), defaults)
}

// Outline returns a preview's objects in their namespaces and with their patches.
func (r Release) Outline(objects []manifest.Object) ([]manifest.Object, error) {
	return r.Adopt(manifest.Place(objects, r.Namespace))
}
