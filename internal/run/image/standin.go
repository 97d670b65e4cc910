package image

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

const standInPrefix = ownRegistry + "/stand-in/"

// standIn takes the place of an image whose program cannot be run.
type standIn struct {
	// replaces is the reference as the manifest has it.
	replaces string
	product.KnownImage
}

// usersByReference normalizes the stand-ins that a case asks for.
func usersByReference(standIns map[string]string) (map[reference]string, error) {
	users := map[reference]string{}
	for _, text := range slices.Sorted(maps.Keys(standIns)) {
		image, err := parseReference(text)
		if err == nil {
			err = checkUser(standIns[text])
		}
		if err != nil {
			return nil, fmt.Errorf("the stand-in for %s: %w", text, err)
		}
		if other, repeated := users[image]; repeated && other != standIns[text] {
			return nil, fmt.Errorf("%s has two stand-ins, with the users %s and %s; keep one", image, other, standIns[text])
		}
		users[image] = standIns[text]
	}
	return users, nil
}

// reference returns the stand-in's name. It differs from the original's, or a later case would take the stand-in for the real image.
func (s standIn) reference(original reference) reference {
	sum := sha256.Sum256(fmt.Append(nil, s))
	return reference{repository: standInPrefix + path.Base(original.repository), version: fmt.Sprintf(":%x", sum[:8])}
}

// runStandIn makes a container run the stand-in. It changes only the command, probes and hooks, and nothing that the kubelet checks.
func (c container) runStandIn(image reference, with standIn) {
	c.fields["image"] = image.String()
	switch name := c.text("name"); {
	case name == with.FailsIn:
		c.fields["command"] = []any{failPath}
	case c.mustExit && name != with.WaitsIn:
		c.fields["command"] = []any{succeedPath}
	default:
		c.fields["command"] = []any{stayUpPath}
	}
	delete(c.fields, "args")
	for _, path := range [][]string{
		{"startupProbe"}, {"livenessProbe"}, {"readinessProbe"}, {"lifecycle", "postStart"}, {"lifecycle", "preStop"},
	} {
		makeSucceed(mapping(c.fields, path...))
	}
}

// makeSucceed replaces the action of a probe or hook with one that succeeds; a policy may demand that it exists. It leaves an action that
// names a host, which does not talk to the program and which Pod Security refuses.
func makeSucceed(handler map[string]any) {
	for _, action := range []string{"exec", "httpGet", "tcpSocket", "grpc"} {
		settings := mapping(handler, action)
		if host, _ := settings["host"].(string); settings != nil && host == "" {
			delete(handler, action)
			handler["exec"] = map[string]any{"command": []any{succeedPath}}
		}
	}
}
