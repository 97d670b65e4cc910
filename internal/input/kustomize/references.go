package kustomize

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

var (
	// remotePattern allows for the KEY= of a generator's file.
	remotePattern = regexp.MustCompile(`(?i)^(?:[^=\s]*=)?(?:(?:https?|ssh|file)://|git::|git@|github\.com[/:])`)
	// Kustomize takes USER@HOST:PATH for a repository even if there is a folder of that name.
	repositoryPattern = regexp.MustCompile(`(?i)^[a-z][a-z0-9-]*@[^:/]*[:/].*(?:/|\.git)`)
)

// checkPlugins checks the references in the documents that configure Kustomize's built-in plugins.
func checkPlugins(documents []yamlfile.Document) (fault error) {
	for _, document := range documents {
		fault = errors.Join(fault, checkPlugin(document.Node))
	}
	return fault
}

func checkPlugin(node yamlfile.Node) (fault error) {
	for _, field := range node.Fields {
		if field.Key == "apiVersion" && strings.TrimPrefix(field.Value.Value, "/") == konfig.BuiltinPluginApiVersion {
			return checkReferences(node)
		}
	}
	for _, item := range slices.Concat(node.Items, node.Get("items").Items) {
		fault = errors.Join(fault, checkPlugin(item))
	}
	return fault
}

// eachScalar visits every scalar with the key that it is under. The key is in lower case, since Kustomize ignores case.
func eachScalar(node yamlfile.Node, key string, visit func(key string, node yamlfile.Node)) {
	if node.Kind == yamlfile.Scalar {
		visit(key, node)
	}
	for _, item := range node.Items {
		eachScalar(item, key, visit)
	}
	for _, field := range node.Fields {
		eachScalar(field.Value, strings.ToLower(field.Key), visit)
	}
}

// checkReferences refuses references to anything that is not on this machine.
func checkReferences(root yamlfile.Node) (fault error) {
	eachScalar(root, "", func(key string, node yamlfile.Node) { fault = errors.Join(fault, checkReference(key, node)) })
	return fault
}

func checkReference(key string, node yamlfile.Node) error {
	isRemote := remotePattern.MatchString(node.Value)
	switch key {
	case "resources", "bases", "components", "generators", "transformers", "validators":
		if inline, _ := yamlfile.DocumentsWithRepeats(node.File, []byte(node.Value)); len(inline) > 0 && inline[0].Kind == yamlfile.Mapping && !isRemote {
			return checkPlugins(inline)
		}
		if info, err := os.Stat(node.Resolve(node.Value)); err == nil && !isRemote && (!info.IsDir() || !repositoryPattern.MatchString(node.Value)) {
			return nil
		}
	case "path", "paths", "files", "env", "envs", "crds", "configurations", "patchesstrategicmerge", "patches", "targetfilepath":
		if !isRemote {
			return nil
		}
	default:
		return nil
	}
	// Quote only the first line: an inline object that does not parse may be a Secret.
	firstLine, _, _ := strings.Cut(node.Value, "\n")
	return node.Errorf("%s is not on this machine; check the path, or copy what is remote with `kustomize localize`", weburl.Redacted(firstLine))
}
