package result

// Attempt is an earlier run of a case that was retried.
type Attempt struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Artifacts is the folder to which the attempt's evidence was moved.
	Artifacts string `json:"artifacts,omitempty"`
}

// Standing says whether a known failure still excuses its cell.
type Standing string

// The standings. With any but Excused, the cell fails the run.
const (
	Excused Standing = "excused"
	Expired Standing = "expired"
	Gone    Standing = "no-longer-happens"
)

// KnownFailure is the entry in a matrix's knownFailures that applies to a cell.
type KnownFailure struct {
	Link string `json:"link"`
	// Expires is the last day on which the entry applies, as YYYY-MM-DD.
	Expires  string   `json:"expires"`
	Standing Standing `json:"standing"`
	// Own is how the cell itself ended, where the entry has changed that.
	Own *Attempt `json:"own,omitempty"`
}

// IsExcused reports whether the case failed as its matrix's known failure says. Such a case does not fail the run.
func (r Result) IsExcused() bool {
	return r.Verdict == Fail && r.KnownFailure != nil && r.KnownFailure.Standing == Excused
}
