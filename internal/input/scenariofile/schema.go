package scenariofile

import (
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
)

//go:embed scenario.schema.json
var schema string

// Schema returns the JSON Schema of a scenario file. The names of rules and components come from the code that defines them.
func Schema() string {
	lists := map[string][]string{"components": product.ComponentNames()}
	for _, name := range profile.Choices() {
		lists["profiles"] = append(lists["profiles"], string(name))
	}
	for _, source := range rules.Sources() {
		lists[string(source)+" rules"] = rules.RuleIDs(source)
	}
	filled := schema
	for name, list := range lists {
		encoded, _ := json.Marshal(list) // strings always encode
		filled = strings.Replace(filled, `"$comment": "gauntlet schema lists the `+name+` here"`, `"enum": `+string(encoded), 1)
	}
	return filled
}
