package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/internal/base/bounded"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
)

const renderJobName = "chart"

func init() { //nolint:gochecknoinits // any program that renders a chart must be able to be the process that does
	bounded.Serve(renderJobName, renderJob.compute)
	bounded.Serve(sketchJobName, sketchJob.compute)
}

// renderJob is the input of the child process that renders. Templates can see nothing else.
type renderJob struct {
	Files       Files
	Values      []json.RawMessage
	Settings    []Setting
	Options     common.ReleaseOptions
	Kubernetes  common.KubeVersion
	APIVersions common.VersionSet
	Found       map[lookup]lookupResult
}

// lookup holds the arguments of one call of Helm's lookup function.
type lookup struct{ APIVersion, Kind, Namespace, Name string }

type lookupResult struct {
	JSON  []byte
	Fault string
}

type renderOutput struct {
	Documents []document
	// Asked are the lookups that had no answer in Found. The template got an empty object for each.
	Asked                    Lookups
	Fault                    string
	NeedsCluster, IsTooLarge bool
}

type document struct {
	File string
	JSON []byte
}

func (l lookup) ask(config *rest.Config) (answer lookupResult) {
	object, err := engine.NewLookupFunction(config)(l.APIVersion, l.Kind, l.Namespace, l.Name)
	if err == nil {
		answer.JSON, err = json.Marshal(object)
	}
	if err != nil {
		answer.Fault = err.Error()
	}
	return answer
}

// lookUp answers lookups for the next run. It reports whether any answer differs from the empty object that a template gets without one.
func (j renderJob) lookUp(server Server, lookups Lookups) (isFound bool) {
	for asked := range lookups {
		answer := asked.ask(server.Config)
		j.Found[asked] = answer
		isFound = isFound || string(answer.JSON) != "{}"
	}
	if server.Asked != nil {
		maps.Copy(server.Asked, lookups)
	}
	return isFound
}

func (j renderJob) run(ctx context.Context) (renderOutput, error) {
	out, err := bounded.Run[renderOutput](ctx, renderJobName, j)
	if out.IsTooLarge {
		err = bounded.Exceeded(fmt.Sprintf("%d MB of text", limit.FileBytes>>20))
	}
	return out, limit.ExplainExceeded("what its templates compute", err)
}

func (j renderJob) compute() renderOutput {
	out := renderOutput{Asked: Lookups{}}
	files, err := j.files(&out, nil)
	size := 0
	for _, content := range files {
		size += len(content)
	}
	out.IsTooLarge = size > limit.FileBytes
	if err == nil && !out.IsTooLarge {
		out.Documents, err = documentsOf(files)
	}
	if err != nil {
		out.Fault = err.Error()
	}
	return out
}

// files renders the chart. prepare, if set, may first change the chart, and return other values.
func (j renderJob) files(out *renderOutput, prepare func(*helmchart.Chart, map[string]any) map[string]any) (map[string]string, error) {
	version, versionErr := common.ParseKubeVersion(j.Kubernetes.Version)
	loaded, values, err := Release{Files: j.Files, Values: j.Values, Settings: j.Settings}.Load()
	if err = errors.Join(err, versionErr); err != nil {
		return nil, err
	}
	if prepare != nil {
		values = prepare(loaded, values)
	}
	version.Major = j.Kubernetes.Major
	version.Minor = j.Kubernetes.Minor
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = j.APIVersions
	if err := errors.Join(checkInstallable(loaded, j.Options.Name, capabilities), chartutil.ProcessDependencies(loaded, values)); err != nil {
		return nil, err
	}
	data, err := util.ToRenderValues(loaded, values, j.Options, capabilities)
	if err != nil {
		return nil, err
	}
	renderer := engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		return j.answer(lookup{apiVersion, kind, namespace, name}, out)
	}}}
	files, err := renderer.RenderWithContext(context.Background(), loaded, data)
	if err != nil {
		out.NeedsCluster = slices.ContainsFunc(templatesThatQuery(loaded), func(name string) bool { return strings.Contains(err.Error(), name+":") })
		return nil, err
	}
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	for _, definitions := range loaded.CRDObjects() {
		files[definitions.Filename] = string(definitions.File.Data)
	}
	return files, nil
}

func (j renderJob) answer(asked lookup, out *renderOutput) (map[string]any, error) {
	object := map[string]any{}
	switch answer, isKnown := j.Found[asked]; {
	case !isKnown:
		out.Asked[asked] = true
		return object, nil
	case answer.Fault != "":
		return object, errors.New(answer.Fault)
	default:
		return object, kubejson.Unmarshal(answer.JSON, &object)
	}
}

// checkInstallable makes the checks that helm install makes before it renders.
func checkInstallable(loaded *helmchart.Chart, name string, capabilities *common.Capabilities) error {
	if err := chartutil.ValidateReleaseName(name); err != nil {
		return fmt.Errorf("release name %q: %w", name, err)
	}
	if wanted := loaded.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion.String()) {
		return fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, capabilities.KubeVersion.Version)
	}
	return nil
}

// documentsOf splits rendered files into documents. Like Helm, it allows a repeated key, which templates often produce.
func documentsOf(files map[string]string) (all []document, _ error) {
	for _, file := range slices.Sorted(maps.Keys(files)) {
		documents := releaseutil.SplitManifests(files[file])
		names := slices.Collect(maps.Keys(documents))
		sort.Sort(releaseutil.BySplitManifestsOrder(names))
		for _, name := range names {
			encoded, err := yaml.YAMLToJSON([]byte(documents[name]))
			if err != nil {
				return nil, fmt.Errorf("YAML parse error on %s: %w", file, err)
			}
			all = append(all, document{File: file, JSON: encoded})
		}
	}
	return all, nil
}
