package matrix

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// maxPacked leaves room in a ConfigMap's megabyte.
const maxPacked = 900 << 10

// packer collects the files that a scenario needs. Whatever else lies beside them may be secret, and stays out.
type packer struct {
	root     fs.FS
	contents map[string][]byte
	size     int
}

// add packs a file or a folder, and all that its files name. It leaves out what is hidden, and the results of earlier runs.
func (p *packer) add(start string) error {
	return fs.WalkDir(p.root, start, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		_, noResults := fs.Stat(p.root, path.Join(name, resultfile.Name))
		_, isPacked := p.contents[name]
		isHidden := name != start && strings.HasPrefix(entry.Name(), ".")
		switch {
		case entry.IsDir() && name != start && (isHidden || noResults == nil):
			return fs.SkipDir
		case entry.IsDir(), isHidden, isPacked:
			return nil
		}
		return p.addFile(name)
	})
}

func (p *packer) addFile(name string) error {
	content, err := fs.ReadFile(p.root, name)
	if err != nil {
		return err
	}
	p.contents[name] = content
	p.size += len(content)
	if p.size > maxPacked {
		return fmt.Errorf("with %s, the scenarios' files have more than the %d KB that a ConfigMap can hold; name fewer or smaller ones", name, maxPacked>>10)
	}
	documents, _ := yamlfile.Documents(name, content) // a file that is not YAML names no other file
	for _, document := range documents {
		for _, named := range pathsIn(document.Node, "") {
			found := path.Join(path.Dir(name), named)
			if _, err := fs.Stat(p.root, found); err != nil {
				continue
			}
			if err := p.add(found); err != nil {
				return err
			}
		}
	}
	return nil
}

// pathsIn returns the texts of a scenario, a kustomization or a configuration that may be paths. A manifest names no file.
func pathsIn(node yamlfile.Node, key string) (paths []string) {
	if node.Get("kind").IsSet() && node.Get("metadata").IsSet() && !strings.Contains(node.Get("apiVersion").Value, "kustomize") {
		return nil
	}
	for _, field := range node.Fields {
		paths = append(paths, pathsIn(field.Value, field.Key)...)
	}
	for _, item := range node.Items {
		paths = append(paths, pathsIn(item, key)...)
	}
	if node.Value == "" || slices.Contains([]string{"name", "namespace", "summary", "release", "component", "profile", "acceptUnchecked"}, key) {
		return paths
	}
	// A generator writes KEY=FILE. RKE2 has drop-ins beside its configuration, and a copy of a node's file may lie beside that.
	_, afterKey, _ := strings.Cut(node.Value, "=")
	candidates := []string{node.Value, afterKey, node.Value + ".d"}
	if last := cmp.Or(afterKey, node.Value); path.IsAbs(last) {
		candidates = []string{path.Base(last), strings.TrimPrefix(last, rke2config.Dir+"/")}
	}
	return append(paths, slices.DeleteFunc(candidates, func(one string) bool { return one == "" || path.IsAbs(one) })...)
}
