package chart

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// SettingFlag is one of helm's flags that give values on the command line.
type SettingFlag string

// The flags, in the order in which helm applies them.
const (
	SetJSON   SettingFlag = "set-json"
	Set       SettingFlag = "set"
	SetString SettingFlag = "set-string"
	SetFile   SettingFlag = "set-file"
)

// Setting is one use of such a flag. It stays as text, because JSON would turn an integer into a float.
type Setting struct {
	Flag SettingFlag `json:"flag"`
	Text string      `json:"text"`
	// Files has the content of each file that --set-file names.
	Files map[string]string `json:"files,omitempty"`
}

// ReadSettings checks the uses of one flag, and reads the files that they name.
func ReadSettings(flag SettingFlag, texts []string) (settings []Setting, _ error) {
	examples := map[SettingFlag]string{
		SetJSON: `sidecars=[{"name":"proxy"}]`, SetFile: "config=settings.toml",
		Set: `image.tag=1.2, with \, for a comma in a value`, SetString: `image.tag=1.2, with \, for a comma in a value`,
	}
	for i, text := range texts {
		setting := Setting{Flag: flag, Text: text, Files: map[string]string{}}
		var readErr error
		err := setting.parseInto(map[string]any{}, func(path string) string {
			content, err := limit.ReadFile(path)
			setting.Files[path] = string(content)
			readErr = cmp.Or(readErr, err)
			return setting.Files[path]
		})
		if readErr != nil {
			return nil, fmt.Errorf("--%s: %w", flag, readErr)
		}
		// Helm's own error would quote the part of a password that follows a comma.
		if err != nil {
			return nil, fmt.Errorf("--%s number %d cannot be read; write it like %s", flag, i+1, examples[flag])
		}
		settings = append(settings, setting)
	}
	return settings, nil
}

func (s Setting) applyTo(values map[string]any) error {
	if s.parseInto(values, func(path string) string { return s.Files[path] }) != nil {
		return fmt.Errorf("a use of --%s does not fit the values before it; look for a key that is both a single value and a mapping or a list", s.Flag)
	}
	return nil
}

func (s Setting) parseInto(values map[string]any, read func(path string) string) error {
	switch isObject := strings.HasPrefix(strings.TrimSpace(s.Text), "{"); {
	case s.Flag == SetJSON && isObject:
		var parsed map[string]any
		err := json.Unmarshal([]byte(s.Text), &parsed)
		maps.Copy(values, loader.MergeMaps(values, parsed))
		return err
	case s.Flag == SetJSON:
		return strvals.ParseJSON(s.Text, values)
	case s.Flag == SetString:
		return strvals.ParseIntoString(s.Text, values)
	case s.Flag == SetFile:
		return strvals.ParseIntoFile(s.Text, values, func(path []rune) (any, error) { return read(string(path)), nil })
	default:
		return strvals.ParseInto(s.Text, values)
	}
}

// ReadValues returns the layers of values in files, as helm's --values takes them.
func ReadValues(paths []string) ([]json.RawMessage, error) {
	var nodes []yamlfile.Node
	for _, path := range paths {
		data, err := limit.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the values: %w", err)
		}
		documents, err := yamlfile.Documents(path, data)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			nodes = append(nodes, document.Node)
		}
	}
	return Layers(nodes)
}
