// Package page writes results as one HTML file that needs nothing else.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

//go:embed assets
var files embed.FS

// document is what the template is filled with.
type document struct {
	Name       string
	Conclusion report.Conclusion
	Waived     string
	Origin     string
	Policy     string
	Style      template.CSS
	Script     template.JS
	Data       data
	// Statement is nil unless the page is a qualification's.
	Statement *statement
}

// Write writes the page, which is to be saved at the top of the artifacts folder. Evidence is that folder, or nil.
func Write(out io.Writer, results resultfile.Results, conclusion report.Conclusion, evidence fs.FS) error {
	layout, layoutErr := template.New("page.html").Funcs(template.FuncMap{"text": report.Printable}).ParseFS(files, "assets/*.html")
	style, styleErr := concatenate("page.css", "print.css")
	script, scriptErr := concatenate("elements.js", "address.js", "causes.js", "details.js", "grid.js", "search.js", "main.js")
	if err := errors.Join(layoutErr, styleErr, scriptErr); err != nil {
		return err
	}
	page := document{
		Name: "gauntlet", Conclusion: conclusion, Waived: report.Waived(results), Origin: origin(results),
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; base-uri 'none'; form-action 'none'; "+
			"require-trusted-types-for 'script'; trusted-types 'none'", hashSource(style), hashSource(script)),
		Style: template.CSS(style), Script: template.JS(script), Data: newData(results.Results, evidence),
		Statement: newStatement(conclusion.Record, results),
	}
	if results.Matrix != nil {
		page.Name += " " + report.Printable(results.Matrix.Name)
	}
	if record := conclusion.Record; record != nil {
		page.Name = "Qualification of " + report.Printable(record.Matrix.Name)
	}
	return layout.Execute(out, page)
}

func concatenate(names ...string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		content, err := files.ReadFile("assets/" + name)
		if err != nil {
			return "", err
		}
		all.Write(content)
	}
	// A browser hashes the text after it has dropped the carriage returns that a checkout may have added.
	return strings.ReplaceAll(all.String(), "\r\n", "\n"), nil
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// origin says which run the results are of, and how much of it.
func origin(results resultfile.Results) string {
	matrix := results.Matrix
	if matrix == nil {
		return ""
	}
	parts := []string{fmt.Sprintf("%d of %d cells", len(results.Results), matrix.Cells)}
	if matrix.Shards > 0 {
		parts = append(parts, fmt.Sprintf("shard %d of %d", matrix.Shard, matrix.Shards))
	}
	for _, part := range []struct{ label, value string }{{"run", matrix.Run}, {"gauntlet", matrix.Gauntlet}, {"matrix", matrix.Digest}} {
		if part.value != "" {
			parts = append(parts, part.label+" "+part.value)
		}
	}
	return report.Printable(strings.Join(parts, " · "))
}
