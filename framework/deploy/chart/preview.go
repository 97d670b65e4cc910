package chart

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// ErrNeedsCluster is wrapped by the error of a template that may well render once it has a cluster to ask.
var ErrNeedsCluster = errors.New("the chart asks the cluster")

// Server is what a chart's templates are told of the cluster.
type Server struct {
	Capabilities *common.Capabilities
	// Config is for lookup, which finds nothing without it.
	Config *rest.Config
}

// Rendered is all that a release can put in a cluster. Patches are not applied.
type Rendered struct {
	// Installed is what helm install sends, and Later what only a test, an upgrade, a rollback or a deletion would add or change.
	Installed, Later []manifest.Object
	// UpgradeFault is set if the chart renders only for an install.
	UpgradeFault error
}

// Preview renders the release with no cluster, for one that has these kinds besides Kubernetes' own.
func (r Release) Preview(kubernetes release.Version, kinds []schema.GroupVersionKind) ([]manifest.Object, error) {
	version, err := common.ParseKubeVersion(kubernetes.Tag())
	if err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Clone(capabilities.APIVersions)
	for _, kind := range kinds {
		capabilities.APIVersions = append(capabilities.APIVersions, kind.GroupVersion().String(), path.Join(kind.GroupVersion().String(), kind.Kind))
	}
	rendered, err := r.Render(context.Background(), Server{Capabilities: capabilities})
	return slices.Concat(rendered.Installed, rendered.Later), err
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
		if !IsInstalled(object) || hasLaterEvent(object) && IsGrant(object) {
			rendered.Later = append(rendered.Later, object)
		}
	}
	if r.knowsOfUpgrades() {
		var second []manifest.Object
		second, rendered.UpgradeFault = r.render(ctx, server, common.ReleaseOptions{Revision: 2, IsUpgrade: true})
		rendered.Later = append(rendered.Later, newIn(second, first)...)
	}
	if IsMistypedHook(rendered.UpgradeFault) {
		return Rendered{}, rendered.UpgradeFault
	}
	return rendered, nil
}

func (r Release) render(ctx context.Context, server Server, options common.ReleaseOptions) ([]manifest.Object, error) {
	loaded, values, err := r.Load()
	if err == nil {
		err = errors.Join(checkInstallable(loaded, r.Name, server.Capabilities), chartutil.ProcessDependencies(loaded, values))
	}
	if err != nil {
		return nil, err
	}
	options.Name, options.Namespace = r.Name, r.Namespace
	data, err := util.ToRenderValues(loaded, values, options, server.Capabilities)
	if err != nil {
		return nil, err
	}
	var renderer engine.Engine
	if server.Config != nil {
		renderer = engine.New(server.Config)
	}
	files, err := renderer.RenderWithContext(ctx, loaded, data)
	if err != nil && slices.ContainsFunc(askingTemplates(loaded), func(name string) bool { return strings.Contains(err.Error(), name+":") }) {
		return nil, fmt.Errorf("%w: %w", ErrNeedsCluster, err)
	}
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	for _, definitions := range loaded.CRDObjects() {
		files[definitions.Filename] = string(definitions.File.Data)
	}
	return readRendered(files)
}

// checkInstallable refuses what helm install does before it renders.
func checkInstallable(loaded *helmchart.Chart, name string, capabilities *common.Capabilities) error {
	if err := chartutil.ValidateReleaseName(name); err != nil {
		return fmt.Errorf("release name %q: %w", name, err)
	}
	if wanted := loaded.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, capabilities.KubeVersion.Version)
	}
	return nil
}

// readRendered lets a repeated key pass, as Helm does. Templates often have them.
func readRendered(files map[string]string) (objects []manifest.Object, _ error) {
	for _, file := range slices.Sorted(maps.Keys(files)) {
		documents := releaseutil.SplitManifests(files[file])
		names := slices.Collect(maps.Keys(documents))
		sort.Sort(releaseutil.BySplitManifestsOrder(names))
		for _, name := range names {
			encoded, err := yaml.YAMLToJSON([]byte(documents[name]))
			if err != nil {
				return nil, fmt.Errorf("YAML parse error on %s: %w", file, err)
			}
			found, err := manifest.Read("what "+file+" renders", encoded)
			if err != nil && !errors.Is(err, manifest.ErrNoObjects) {
				return nil, err
			}
			objects = append(objects, found...)
		}
	}
	return objects, checkHooks(objects)
}

// Outline returns a preview's objects in their namespaces and with their patches.
func (r Release) Outline(objects []manifest.Object) ([]manifest.Object, error) {
	return r.Adopt(manifest.Place(objects, r.Namespace))
}
