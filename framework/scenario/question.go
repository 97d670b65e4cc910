package scenario

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Probe checks an object with one of Exec, HTTP and Field, or else by its Log. It is repeated until it gets the expected answer or times
// out.
type Probe struct {
	Object manifest.Ref `json:"object"`
	// Container defaults to the pod's first.
	Container string `json:"container,omitempty"`

	Exec     []string   `json:"exec,omitempty"`
	ExitCode int        `json:"exitCode,omitempty"`
	HTTP     *HTTPProbe `json:"http,omitempty"`
	// Log is text that a line of the log must contain.
	Log string `json:"log,omitempty"`
	// Field is a JSONPath template, as for kubectl.
	Field string `json:"field,omitempty"`

	// Equals and Contains check the command's output, the response's body or the field. Equals ignores space at either end.
	Equals   *string `json:"equals,omitempty"`
	Contains string  `json:"contains,omitempty"`
	// Matches is a regular expression to be found in the same text, or in the line of the log.
	Matches string `json:"matches,omitempty"`
	// Timeout defaults to the time that workloads get to settle.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// HTTPProbe is a GET request to each pod of a workload, or to a Service.
type HTTPProbe struct {
	Scheme string `json:"scheme"`
	Port   int    `json:"port"`
	Path   string `json:"path"`
	Status int    `json:"status"`
	// From is set for a Service. It is the namespace of the pod that sends the request.
	From string `json:"from,omitempty"`
}

// Assertion says what objects must be like. It is checked until it holds or times out.
type Assertion struct {
	// Object with no name stands for all of its kind in its namespace that Selector picks. There must be at least one.
	Object   manifest.Ref `json:"object"`
	Selector string       `json:"selector,omitempty"`
	// Count, if set, is how many objects there must be.
	Count int `json:"count,omitempty"`
	// Has is a part of each object.
	Has json.RawMessage `json:"has,omitempty"`
	// CEL is an expression about the variable object.
	CEL string `json:"cel,omitempty"`
	// Absent turns the assertion round: no such object may exist.
	Absent bool `json:"absent,omitempty"`
	// Timeout defaults to the time that workloads get to settle.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// Subject names the objects that the assertion is about.
func (a Assertion) Subject() string {
	subject := strings.TrimSuffix(a.Object.String(), "/")
	if a.Selector != "" {
		subject += " with " + a.Selector
	}
	return subject
}
