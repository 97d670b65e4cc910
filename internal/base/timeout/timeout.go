// Package timeout bounds waits, and names the bounds that can be set.
package timeout

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// Config holds the bounds. A zero field takes its default.
type Config struct {
	// Download is how long a transfer may go without a byte.
	Download time.Duration `json:"download,omitempty"`
	// Start is for a cluster to answer, once its programs have been downloaded.
	Start time.Duration `json:"start,omitempty"`
	// Boot is for RKE2 or a Rancher server to start, which unpack images and install charts.
	Boot time.Duration `json:"boot,omitempty"`
	// Connect is for Rancher to return an import manifest, and to see its agent once the agent is Ready.
	Connect time.Duration `json:"connect,omitempty"`
	// Control is for the proofs of a profile, and for a node to say what it runs.
	Control time.Duration `json:"control,omitempty"`
	// CatchUp is for the API server's admission caches to learn of a change.
	CatchUp time.Duration `json:"catchUp,omitempty"`
	// Apply is for creating a case's objects.
	Apply time.Duration `json:"apply,omitempty"`
	// Settle is for every workload to get as far as its case asks, or to be stopped.
	Settle time.Duration `json:"settle,omitempty"`
	// Persist is how long a refusal that is not a violation must keep recurring before the workload counts as stuck.
	Persist time.Duration `json:"persist,omitempty"`
	// StableFor is how long pods must stay up, with no restart, to be ready.
	StableFor time.Duration `json:"stableFor,omitempty"`
	// Steady is how long failing containers must stay in one state before that state is reported. A container that exits
	// sooner than this has failed to start, and one that exits later has crashed.
	Steady time.Duration `json:"steady,omitempty"`
	// Schedule is how long a pod may wait for room on a node.
	Schedule time.Duration `json:"schedule,omitempty"`
	// Operator is how long an operator gets to create a workload for a new custom resource, if the case names no workload.
	Operator time.Duration `json:"operator,omitempty"`
	// Cleanup is for removing a case's objects, and for stopping a cluster.
	Cleanup time.Duration `json:"cleanup,omitempty"`
}

// WithDefaults fills in the zero fields.
func (c Config) WithDefaults() Config {
	return Config{
		Download:  cmp.Or(c.Download, time.Minute),
		Start:     cmp.Or(c.Start, 3*time.Minute),
		Boot:      cmp.Or(c.Boot, 15*time.Minute),
		Connect:   cmp.Or(c.Connect, 5*time.Minute),
		Control:   cmp.Or(c.Control, time.Minute),
		CatchUp:   cmp.Or(c.CatchUp, 5*time.Second),
		Apply:     cmp.Or(c.Apply, 5*time.Minute),
		Settle:    cmp.Or(c.Settle, 2*time.Minute),
		Persist:   cmp.Or(c.Persist, time.Second),
		StableFor: cmp.Or(c.StableFor, 30*time.Second),
		Steady:    cmp.Or(c.Steady, 4*time.Second),
		Schedule:  cmp.Or(c.Schedule, 30*time.Second),
		Operator:  cmp.Or(c.Operator, 30*time.Second),
		Cleanup:   cmp.Or(c.Cleanup, time.Minute),
	}
}

// SlowedBy is WithDefaults for a cluster whose nodes are slower by a factor. It does not change a bound that is set.
func (c Config) SlowedBy(factor int) Config {
	usual := Config{}.WithDefaults()
	slow := func(set, usual time.Duration) time.Duration { return cmp.Or(set, usual*time.Duration(max(factor, 1))) }
	c.Control = slow(c.Control, usual.Control)
	c.CatchUp = slow(c.CatchUp, usual.CatchUp)
	c.Settle = slow(c.Settle, usual.Settle)
	c.Steady = slow(c.Steady, usual.Steady)
	c.Schedule = slow(c.Schedule, usual.Schedule)
	c.Operator = slow(c.Operator, usual.Operator)
	c.Cleanup = slow(c.Cleanup, usual.Cleanup)
	return c.WithDefaults()
}

// Silence is how long a process on this machine may give no answer before it counts as hung.
const Silence = 30 * time.Second

// Cause returns the reason why the context ended in place of an error that hides it, such as "context canceled".
func Cause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && err != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}
