// Package timeout names every bound on a wait.
package timeout

import (
	"cmp"
	"time"
)

// Config holds the bounds. A zero field takes its default.
type Config struct {
	// Download is how long a transfer may go without a byte.
	Download time.Duration `json:"download,omitempty"`
	// Start is for a cluster to answer, once its programs are at hand.
	Start time.Duration `json:"start,omitempty"`
	// Control is for the proofs of a profile.
	Control time.Duration `json:"control,omitempty"`
	// CatchUp is for the API server's admission caches to learn of a change.
	CatchUp time.Duration `json:"catchUp,omitempty"`
	// Apply is for creating a case's objects.
	Apply time.Duration `json:"apply,omitempty"`
	// Settle is for every workload to be admitted or refused.
	Settle time.Duration `json:"settle,omitempty"`
	// Persist is how long a refusal that is no violation must keep coming before the workload counts as stuck.
	Persist time.Duration `json:"persist,omitempty"`
	// Cleanup is for removing a case's objects, and for stopping a cluster.
	Cleanup time.Duration `json:"cleanup,omitempty"`
}

// WithDefaults fills in the zero fields.
func (c Config) WithDefaults() Config {
	return Config{
		Download: cmp.Or(c.Download, time.Minute),
		Start:    cmp.Or(c.Start, 3*time.Minute),
		Control:  cmp.Or(c.Control, time.Minute),
		CatchUp:  cmp.Or(c.CatchUp, 5*time.Second),
		Apply:    cmp.Or(c.Apply, 5*time.Minute),
		Settle:   cmp.Or(c.Settle, 2*time.Minute),
		Persist:  cmp.Or(c.Persist, time.Second),
		Cleanup:  cmp.Or(c.Cleanup, time.Minute),
	}
}
