package report

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// The types in this file are the part of SARIF 2.1.0 that code scanning reads.

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
	FullDescription  sarifText `json:"fullDescription"`
	Help             sarifText `json:"help"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifInvocation struct {
	ExecutionSuccessful bool          `json:"executionSuccessful"`
	Notifications       []sarifResult `json:"toolExecutionNotifications,omitempty"`
}

type sarifResult struct {
	RuleID    string          `json:"ruleId,omitempty"`
	Level     severity        `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations,omitempty"`
}

type sarifLocation struct {
	PhysicalLocation struct {
		ArtifactLocation struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

// wholeLine returns a line of a file as a region. It is empty if the file cannot be read, as for a chart from a repository.
func wholeLine(file string, line int) sarifRegion {
	region := sarifRegion{StartLine: line, StartColumn: 1, EndLine: line, EndColumn: 1}
	content, _ := limit.ReadFile(file)
	if lines := strings.Split(text.Decode(content), "\n"); line <= len(lines) {
		region.EndColumn += len(utf16.Encode([]rune(strings.TrimSuffix(lines[line-1], "\r"))))
	}
	return region
}

const (
	sarifSchema = "https://json.schemastore.org/sarif-2.1.0.json"
	sarifHelp   = "The result names the workload and the clusters. To look for a change that gets it admitted, run gauntlet check --fix."
)

// SARIF writes the violations with their files and lines. It marks a run that could not test everything, so that it does not look clean.
func SARIF(w io.Writer, results resultfile.Results, version string) error {
	// A message is plain text in which brackets make links, and braces placeholders.
	plain := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name = "gauntlet"
	driver.Version = version
	driver.Rules = []sarifRule{}
	for _, f := range findingsOf(results) {
		if !slices.ContainsFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == f.rule }) {
			meaning := sarifText{plain.Replace(f.explanation)}
			driver.Rules = append(driver.Rules, sarifRule{ID: f.rule, ShortDescription: meaning, FullDescription: meaning, Help: sarifText{sarifHelp}})
		}
		var location sarifLocation
		address := url.URL{Path: filepath.ToSlash(f.at.File)}
		if filepath.IsAbs(f.at.File) {
			address.Scheme = "file"
		}
		location.PhysicalLocation.ArtifactLocation.URI = address.String()
		location.PhysicalLocation.Region = wholeLine(f.local, max(f.at.Line, 1))
		run.Results = append(run.Results, sarifResult{RuleID: f.rule, Level: f.severity, Message: sarifText{plain.Replace(f.text())}, Locations: []sarifLocation{location}})
	}
	invocation := sarifInvocation{ExecutionSuccessful: results.Count(result.Error) == 0 && results.Overall() != result.Error}
	for _, r := range results.Results {
		if !r.WasTested() {
			invocation.Notifications = append(invocation.Notifications, sarifResult{Level: severityWarning, Message: sarifText{plain.Replace(r.ID + ": " + r.Reason)}})
		}
	}
	run.Invocations = []sarifInvocation{invocation}
	return JSON(w, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}
