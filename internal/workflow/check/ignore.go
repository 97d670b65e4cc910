package check

import (
	"bytes"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy/chart"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

func (r *reader) ignore(path, reason string) {
	r.ignored = append(r.ignored, result.NotChecked{Object: path, Reason: reason})
}

func isArchive(path string) bool {
	return strings.HasSuffix(path, ".tgz") || strings.HasSuffix(path, ".tar.gz")
}

func (r *reader) ignoreArchive(path string) {
	if r.isNamed(path) {
		return
	}
	r.ignore(path, "an archive is checked only if it is named")
	if _, _, err := (chart.Source{Chart: path}).Read(nil); err == nil {
		r.unseenPods = append(r.unseenPods, path)
	}
}

func (r *reader) ignoreText(path string, data []byte, reason string) {
	r.ignore(path, reason)
	documents, _ := yamlfile.DocumentsWithRepeats(path, data)
	if slices.ContainsFunc(documents, func(document yamlfile.Document) bool { return hasContainers(document.Node, false) }) {
		r.unseenPods = append(r.unseenPods, path)
	}
}

// hasContainers counts only those below a kind, since a chart's values may list containers too.
func hasContainers(node yamlfile.Node, inObject bool) bool {
	inObject = inObject || node.Get("kind").IsSet()
	return inObject && len(node.Get("containers").Items) > 0 ||
		slices.ContainsFunc(node.Items, func(item yamlfile.Node) bool { return hasContainers(item, inObject) }) ||
		slices.ContainsFunc(node.Fields, func(field yamlfile.Field) bool { return hasContainers(field.Value, inObject) })
}

// mayBeManifest goes by any one mark, so that a manifest with a mistake in it is reported and not passed over.
func mayBeManifest(path string, data []byte) bool {
	documents, err := yamlfile.Documents(path, data)
	if err != nil {
		return hasAPIVersion(data)
	}
	return slices.ContainsFunc(documents, func(document yamlfile.Document) bool {
		has := func(key string) bool { return document.Get(key).IsSet() }
		// A component's own configuration has a kind too, and no name.
		isNamed := document.Get("metadata").Get("name").IsSet() || document.Get("metadata").Get("generateName").IsSet()
		return (has("apiVersion") || has("kind")) && (isNamed || has("spec") || has("items"))
	})
}

func startsAsManifest(path string) bool {
	const enough = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return true
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, enough))
	return err != nil || hasAPIVersion(start)
}

// hasAPIVersion drops zero bytes, so that it also finds the key in UTF-16.
func hasAPIVersion(data []byte) bool {
	return bytes.Contains(bytes.ReplaceAll(data, []byte{0}, nil), []byte("apiVersion"))
}
