package survey

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// File is what Read found in a file. A file with neither objects nor gaps is inert.
type File struct {
	Path, Text string
	Objects    []manifest.Object
	Gaps       []result.Gap
	// Fault is set, together with a gap, if the file is meant as a manifest but has a mistake.
	Fault error
}

// Read classifies a file by its content. The name only excuses a file that is not wholly a manifest, such as a README with an example.
func Read(path string) File {
	file := File{Path: path}
	if hasExtension(path, ".tgz", ".tar", ".gz", ".zip", ".bz2", ".xz", ".zst") {
		return file.withGap("it is an archive, and no chart; unpack it to have it checked")
	}
	data, err := limit.ReadFile(path)
	if errors.Is(err, limit.ErrExceeded) && !HasYAMLName(path) && !startsWithObject(path) {
		return file
	}
	if err != nil {
		file.Gaps = []result.Gap{unreadable(path, err)}
		return file
	}
	if file.Text, err = yamlfile.Text(path, data); err != nil {
		file.Text = text.Decode(data)
	}
	if HasYAMLName(path) && errors.Is(err, yamlfile.ErrBinary) {
		return file.withGap(err.Error())
	}
	if !strings.Contains(file.Text, "apiVersion") && (!HasYAMLName(path) || !strings.Contains(file.Text, "kind")) {
		return file
	}
	return file.parse(data)
}

func (f File) withGap(reason string) File {
	f.Gaps = []result.Gap{result.FileGap(f.Path, reason)}
	return f
}

func (f File) parse(data []byte) File {
	documents, err := yamlfile.Documents(f.Path, data)
	if err == nil && !slices.ContainsFunc(documents, looksLikeObject) {
		if slices.ContainsFunc(documents, func(document yamlfile.Document) bool {
			return embedsPod(document) && (!isValues(f.Path) || document.Kind != yamlfile.Mapping)
		}) {
			return f.withGap("it has the manifest of a pod inside something that is no Kubernetes object")
		}
		return f
	}
	if f.Objects, err = manifest.Read(f.Path, data); err == nil || errors.Is(err, manifest.ErrNoObjects) {
		return f
	}
	switch isBinary := strings.ContainsRune(f.Text, 0); {
	case HasYAMLName(f.Path) && (documents != nil || strings.Contains(f.Text, "apiVersion")):
		f.Fault = err
	case isProseOrSource(f.Path), isBinary, !podtemplate.InText(f.Text):
		return f
	}
	return f.withGap("it looks like a manifest, and cannot be read as one: " + err.Error())
}

// Unused returns the gaps that the file leaves if nothing deploys it.
func (f File) Unused(why string) []result.Gap {
	if slices.ContainsFunc(f.Objects, func(object manifest.Object) bool { return account.MayMakePods(object) || account.IsPolicy(object) }) {
		return f.withGap(why).Gaps
	}
	// A patch need not be a whole object.
	if f.Fault != nil && !podtemplate.InText(f.Text) {
		return nil
	}
	return f.Gaps
}

// looksLikeObject needs only some of an object's keys, so that a manifest with a mistake is reported instead of skipped.
func looksLikeObject(document yamlfile.Document) bool {
	has := func(key string) bool { return document.Get(key).IsSet() }
	// A configuration file such as a KubeletConfiguration has a kind too, but no name.
	isNamed := document.Get("metadata").Get("name").IsSet() || document.Get("metadata").Get("generateName").IsSet()
	return !isToolConfig(document) && (has("apiVersion") || has("kind")) && (isNamed || has("spec") || has("items"))
}

// isToolConfig reports whether a document configures Skaffold or kind. These look like objects, but are never sent to a cluster.
func isToolConfig(document yamlfile.Document) bool {
	group, _, _ := strings.Cut(document.Get("apiVersion").Value, "/")
	return group == "skaffold" || group == "kind.x-k8s.io"
}

// embedsPod reports whether a document has a pod's manifest inside it. It ignores gauntlet's own files and a chart's unit tests.
func embedsPod(document yamlfile.Document) bool {
	isOurs := strings.HasPrefix(document.Get("apiVersion").Value, "gauntlet/")
	return !isOurs && !isToolConfig(document) && !document.Get("tests").IsSet() && hasContainers(document.Node, false)
}

// hasContainers counts only the containers inside a Kubernetes object, since a chart's values may list containers too.
func hasContainers(node yamlfile.Node, inObject bool) bool {
	inObject = inObject || node.Get("kind").IsSet() && node.Get("apiVersion").IsSet()
	return inObject && (len(node.Get("containers").Items) > 0 || node.Get("image").Value != "") ||
		slices.ContainsFunc(node.Items, func(item yamlfile.Node) bool { return hasContainers(item, inObject) }) ||
		slices.ContainsFunc(node.Fields, func(field yamlfile.Field) bool { return hasContainers(field.Value, inObject) })
}

// isValues recognises a values file by the naming of Helm and chart-testing. Objects in values count only once a chart renders them.
func isValues(path string) bool {
	return strings.Contains(strings.ToLower(filepath.Base(path)), "values") || filepath.Base(filepath.Dir(path)) == "ci"
}

func isProseOrSource(path string) bool {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(filepath.Base(path)), ".GOTMPL"), ".TXT"), ".MD")
	isProse := slices.Contains([]string{"README", "LICENSE", "LICENCE", "CHANGELOG", "NOTES", "NOTICE", "MAKEFILE"}, name)
	return isProse || hasExtension(path,
		".md", ".mdx", ".rst", ".adoc", ".html", ".log", ".snap", ".patch", ".diff", ".sarif", ".xml",
		".go", ".py", ".sh", ".bash", ".bats", ".ps1", ".js", ".mjs", ".map", ".ts", ".java", ".rb", ".rs", ".rego", ".mk")
}

func startsWithObject(path string) bool {
	const enough = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, enough))
	return err != nil || !isProseOrSource(path) && podtemplate.InText(string(start))
}
