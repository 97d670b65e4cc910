package kustomize

import (
	"errors"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// learnSecrets remembers the data of Secrets, in patches too, so that errors can hide it. Kustomize quotes what it cannot use.
func learnSecrets(secrets *secret.Set, node yamlfile.Node, isData bool) {
	if isData {
		secrets.Add(node.Value)
	} else if strings.Contains(node.Value, ": ") || strings.HasPrefix(node.Value, "[") || strings.HasPrefix(node.Value, "{") {
		inline, _ := yamlfile.DocumentsWithRepeats(node.File, []byte(node.Value))
		for _, document := range inline {
			if document.Kind != yamlfile.Scalar {
				learnSecrets(secrets, document.Node, false)
			}
		}
	}
	for _, item := range node.Items {
		learnSecrets(secrets, item, isData)
	}
	path := node.Get("path").Value
	for _, field := range node.Fields {
		learnSecrets(secrets, field.Value, isData || field.Key == "stringData" || field.Key == "data" && node.Get("kind").Value == "Secret" ||
			field.Key == "value" && (strings.HasPrefix(path, "/stringData") || strings.HasPrefix(path, "/data")))
	}
}

var (
	literalsPattern = regexp.MustCompile(`(?s)literal sources \[.*, expected key=value`)
	badLinePattern  = regexp.MustCompile(`(?s)line \[[\d ]*\] has invalid utf8 bytes.*`)
)

// withoutSecrets hides the known secrets in an error. It also removes a generator's literals and a bad line of its file, which Kustomize
// quotes whole.
func withoutSecrets(err error, secrets *secret.Set) error {
	if err == nil {
		return nil
	}
	text := literalsPattern.ReplaceAllLiteralString(err.Error(), "one of a generator's literals lacks a key; write each as KEY=VALUE")
	text = secrets.Hide(badLinePattern.ReplaceAllLiteralString(text, "a line is not UTF-8; save the file as that"))
	if text == err.Error() {
		return err
	}
	return errors.New(text)
}
