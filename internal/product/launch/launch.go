// Package launch has what a policy engine needs to say how it is run as a process beside an API server.
package launch

import (
	"math"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
)

// Request describes the place in which an engine is to run.
type Request struct {
	// Manifest is the text that installs the engine's release in a cluster.
	Manifest string
	// Policies are all of the engine's objects that are known so far.
	Policies []manifest.Object
	// Port is where its webhook is to listen, on 127.0.0.1.
	Port string
	// Serving is its certificate, which is also in Dir as CertFile and KeyFile. Authority has signed it, and is in PEM.
	Serving   pki.Pair
	Authority []byte
	// Dir is a private folder, and Kubeconfig a file with an administrator's credentials.
	Dir, Kubeconfig string
}

// The files of Request.Serving.
const (
	CertFile = "tls.crt"
	KeyFile  = "tls.key"
)

// Plan says how to run an engine.
type Plan struct {
	// Objects must exist before it starts. Its webhook configurations are created once it listens.
	Objects []manifest.Object
	Flags   []string
	Env     []string
}

// Broken is an engine's own words about a policy that it cannot load.
type Broken string

func (b Broken) Error() string {
	return string(b)
}

// FenceLabel is the label of the ConfigMap on which a fence acts. Its value is the fence's name.
//
// A fence is a policy that is created after the user's. Once it has an effect, the engine has taken in the user's policies too.
const FenceLabel = "gauntlet/fence"

// descriptionPattern matches the key of a description in a schema, but not a property that is called description.
var descriptionPattern = regexp.MustCompile(`^ +description: \S`)

// Select reads those documents of a release's manifest that have a wanted line at their start. It leaves out the descriptions in
// schemas, which are three quarters of the text.
func Select(text string, wanted *regexp.Regexp) ([]manifest.Object, error) {
	const headBytes = 2000

	var kept strings.Builder
	for document := range strings.SplitSeq(text, "\n---\n") {
		if !wanted.MatchString(document[:min(len(document), headBytes)]) {
			continue
		}
		kept.WriteString("\n---\n")
		skipBelow := math.MaxInt
		for line := range strings.Lines(document) {
			indent := len(line) - len(strings.TrimLeft(line, " "))
			if indent > skipBelow || strings.TrimSpace(line) == "" {
				continue
			}
			skipBelow = math.MaxInt
			if descriptionPattern.MatchString(line) {
				skipBelow = indent
			} else {
				kept.WriteString(line)
			}
		}
	}
	return manifest.Read("the engine's manifest", []byte(kept.String()))
}
