// Package scenarios embeds the scenarios and matrices that are built into gauntlet. Package suites runs the scenarios as specs.
package scenarios

import (
	"embed"

	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

//go:embed */*.yaml */*.cil
var files embed.FS

// Matrix returns the file of a built-in matrix, such as nightly.
func Matrix(name string) ([]byte, error) {
	return files.ReadFile("matrices/" + name + ".yaml")
}

// BuiltIn returns every built-in scenario, in order of name.
func BuiltIn() ([]scenariofile.Scenario, error) {
	return scenariofile.LoadFS(files)
}
