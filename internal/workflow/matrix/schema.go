package matrix

import (
	_ "embed"
	"encoding/json"
	"errors"

	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
)

//go:embed matrix.schema.json
var schema []byte

type schemaKeys map[string]json.RawMessage

// Schema returns the JSON Schema of a matrix file. It takes from that of a scenario the definitions that both have.
func Schema() (string, error) {
	var document, definitions schemaKeys
	var ofScenario struct {
		Definitions schemaKeys `json:"$defs"`
	}
	err := errors.Join(json.Unmarshal(schema, &document), json.Unmarshal([]byte(scenariofile.Schema()), &ofScenario))
	if err = errors.Join(err, json.Unmarshal(document["$defs"], &definitions)); err != nil {
		return "", err
	}
	for _, name := range []string{"profile", "version", "namespace", "deploy", "patch", "ref", "acceptUnchecked"} {
		definitions[name] = ofScenario.Definitions[name]
	}
	// Strings, and JSON that has been read, always encode.
	definitions["provider"], _ = json.Marshal(map[string][]string{"enum": provider.Names()})
	document["$defs"], _ = json.Marshal(definitions)
	text, err := json.MarshalIndent(document, "", "  ")
	return string(text) + "\n", err
}
