// Package starter writes a scenario, a matrix and a CI job for a chart, for the user to go on from.
package starter

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

//go:embed templates
var files embed.FS

// folder is where the scenario and the matrix go.
const folder = "gauntlet"

// Request is a chart, and how it is installed.
type Request struct {
	chart.Source
	Namespace   string
	ValuesFiles []string
	Kubernetes  release.Version
	Fetch       chart.Fetch
}

// File is one that Write has written or, if it was there already, kept.
type File struct {
	Path   string `json:"path"`
	IsKept bool   `json:"kept,omitempty"`
}

// facts are what the templates are filled with.
type facts struct {
	Request
	// Name is the chart's, made fit for the name of a matrix and a file.
	Name      string
	OpenShift []string
	// Workload, Service and Port are the first that the chart has, if any.
	Workload, Service string
	Port              int32
	HasTests          bool
	// Templates are the kinds of the workloads that are judged by their templates.
	Templates []string
}

// Write writes the scenario, the matrix and the job below the working folder, in that order. It replaces no file.
func Write(request Request) (written []File, _ error) {
	known, err := request.learn()
	if err != nil {
		return nil, err
	}
	layouts, err := template.New("").Funcs(template.FuncMap{"quote": quote}).ParseFS(files, "templates/*")
	if err != nil {
		return nil, err
	}
	for _, one := range []struct{ layout, path string }{
		{"scenario.yaml.tmpl", filepath.Join(folder, known.Name+".scenario.yaml")},
		{"matrix.yaml.tmpl", filepath.Join(folder, known.Name+".matrix.yaml")},
		{"workflow.yaml.tmpl", filepath.Join(".github", "workflows", "gauntlet-"+known.Name+".yaml")},
	} {
		var content bytes.Buffer
		if err := layouts.ExecuteTemplate(&content, one.layout, known); err != nil {
			return written, err
		}
		err := create(one.path, content.Bytes())
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return written, err
		}
		written = append(written, File{Path: one.path, IsKept: err != nil})
	}
	return written, nil
}

func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("cannot write %s: %s; move what is in the way, or run this in another folder", path, err.Error())
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// quote writes a text so that YAML reads it back as it is.
func quote(text string) string {
	encoded, _ := json.Marshal(text) // a string always encodes
	return string(encoded)
}

var unfitPattern = regexp.MustCompile(`[^a-z0-9]+`)

// learn renders the chart, so that the files name its own objects, and so that a chart which does not render gets none.
func (r Request) learn() (known facts, err error) {
	shown := weburl.Redacted(r.Chart)
	if shown != r.Chart || weburl.Redacted(r.Repository) != r.Repository {
		return known, errors.New("the chart's address has a secret, which would end up in the files; log in with helm, and leave it out")
	}
	one := chart.Release{Namespace: r.Namespace, Origin: shown}
	if one.Name, one.Files, err = r.Read(r.Fetch); err != nil {
		return known, fmt.Errorf("%s: %w", shown, err)
	}
	if one.Values, err = chart.ReadValues(r.ValuesFiles); err != nil {
		return known, err
	}
	known = facts{Request: r, Name: cmp.Or(strings.Trim(fmt.Sprintf("%.40s", unfitPattern.ReplaceAllString(strings.ToLower(one.Name), "-")), "-"), "chart")}
	one.Name = known.Name
	objects, err := one.Preview(r.Kubernetes, nil)
	if err != nil && !errors.Is(err, chart.ErrNeedsCluster) {
		return known, fmt.Errorf("%s: %w; give the values that it needs with --values", shown, err)
	}
	if !slices.ContainsFunc(objects, account.MayMakePods) && !one.MayRenderMore() {
		return known, fmt.Errorf("%s makes no pod, so there is nothing to judge; name another chart, or give it --values", shown)
	}
	for _, object := range manifest.Place(objects, r.Namespace) {
		known.note(object)
	}
	known.Templates = sorted.Set(known.Templates)
	for _, back := range []int{1, 0} {
		known.OpenShift = append(known.OpenShift, "openshift-"+scc.ReleaseOf(release.V(1, r.Kubernetes.Minor-back, 0)).Series())
	}
	return known, known.makePathsRelative()
}

func (f *facts) note(object manifest.Object) {
	isWorkload := object.Role() == manifest.Workload
	switch kind := object.Body.GetKind(); {
	case isWorkload && len(chart.Events(object)) == 0:
		f.Workload = cmp.Or(f.Workload, object.ID())
	case isWorkload && !chart.IsInstalled(object):
		f.HasTests = f.HasTests || chart.IsTest(object)
		if kind != "Pod" {
			f.Templates = append(f.Templates, kind)
		}
	case kind == "Service" && f.Service == "":
		if service, err := manifest.Decode[corev1.Service](object); err == nil && len(service.Spec.Ports) > 0 {
			f.Service = object.ID()
			f.Port = service.Spec.Ports[0].Port
		}
	}
}

// makePathsRelative makes the paths start at the folder of the files that will hold them.
func (f *facts) makePathsRelative() error {
	f.ValuesFiles = slices.Clone(f.ValuesFiles)
	var paths []*string
	if f.IsLocal() {
		paths = append(paths, &f.Chart)
	}
	for i := range f.ValuesFiles {
		paths = append(paths, &f.ValuesFiles[i])
	}
	for _, path := range paths {
		start, startErr := filepath.Abs(folder)
		absolute, absoluteErr := filepath.Abs(*path)
		relative, err := filepath.Rel(start, absolute)
		if err = errors.Join(startErr, absoluteErr, err); err != nil {
			return err
		}
		*path = filepath.ToSlash(relative)
	}
	return nil
}
