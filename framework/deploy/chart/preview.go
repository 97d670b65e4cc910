package chart

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// ErrNeedsCluster is wrapped by the error of a template that may well render once it has a cluster to ask.
var ErrNeedsCluster = errors.New("the chart asks the cluster")

// Preview renders the release as helm template does, with its CRDs and all hooks but tests. Patches are not applied.
func (r Release) Preview(kubernetes release.Version) ([]manifest.Object, error) {
	return r.render(kubernetes, false)
}

// PreviewWithTests also has the hooks that are for helm test.
func (r Release) PreviewWithTests(kubernetes release.Version) ([]manifest.Object, error) {
	return r.render(kubernetes, true)
}

func (r Release) render(kubernetes release.Version, withTests bool) ([]manifest.Object, error) {
	loaded, values, err := r.Load()
	if err != nil {
		return nil, err
	}
	install := action.NewInstall(action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler)))
	install.ReleaseName, install.Namespace, install.DryRunStrategy, install.IncludeCRDs = r.Name, r.Namespace, action.DryRunClient, true
	if install.KubeVersion, err = common.ParseKubeVersion(kubernetes.Tag()); err != nil {
		return nil, err
	}
	answer, err := install.Run(loaded, values)
	if err != nil && slices.ContainsFunc(askingTemplates(loaded), func(name string) bool { return strings.Contains(err.Error(), name+":") }) {
		return nil, fmt.Errorf("%w: %w", ErrNeedsCluster, err)
	}
	rendered, isRelease := answer.(*helmrelease.Release)
	if err != nil || !isRelease {
		return nil, cmp.Or(err, errors.New("only charts with apiVersion v1 or v2 can be installed"))
	}
	parts := []string{rendered.Manifest}
	for _, hook := range rendered.Hooks {
		if withTests || !slices.Equal(hook.Events, []helmrelease.HookEvent{helmrelease.HookTest}) {
			parts = append(parts, hook.Manifest)
		}
	}
	return readRendered(strings.Join(parts, "\n---\n"))
}

// readRendered lets a repeated key pass, as Helm does. Templates often have them.
func readRendered(text string) (objects []manifest.Object, _ error) {
	documents := releaseutil.SplitManifests(text)
	names := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(names))
	for _, name := range names {
		encoded, err := yaml.YAMLToJSON([]byte(documents[name]))
		if err != nil {
			return nil, err
		}
		source := "what the chart renders"
		if match := sourcePattern.FindStringSubmatch(documents[name]); match != nil {
			source = "what " + match[1] + " renders"
		}
		found, err := manifest.Read(source, encoded)
		if err != nil && !errors.Is(err, manifest.ErrNoObjects) {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

var sourcePattern = regexp.MustCompile(`^# Source: (.+)`)

// Outline returns a preview's objects in their namespaces and with their patches.
func (r Release) Outline(objects []manifest.Object) ([]manifest.Object, error) {
	return r.Adopt(manifest.Place(objects, r.Namespace))
}
