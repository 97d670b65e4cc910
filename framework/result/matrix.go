package result

// Component is a known program, or a chart from a repository, at the version that a case starts with.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Attempt is a try before the one that counts.
type Attempt struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// Artifacts is where its evidence was moved to.
	Artifacts string `json:"artifacts,omitempty"`
}

// Standing says whether a known failure still excuses its cell.
type Standing string

// The standings. With any but Excused, the verdict is Fail and counts.
const (
	Excused Standing = "excused"
	Expired Standing = "expired"
	Gone    Standing = "no-longer-happens"
)

// KnownFailure is the entry of a matrix that is about a cell.
type KnownFailure struct {
	Link string `json:"link"`
	// Expires is the last day on which it holds, as YYYY-MM-DD.
	Expires  string   `json:"expires"`
	Standing Standing `json:"standing"`
}

// IsExcused reports whether the case failed just as its matrix knows it to, which does not fail the run.
func (r Result) IsExcused() bool {
	return r.Verdict == Fail && r.KnownFailure != nil && r.KnownFailure.Standing == Excused
}

// Moment is something that happened during a case.
type Moment struct {
	// Seconds count from the case's start. Those of a cluster's event are whole.
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`
}

// ImageDigest is an image as a node ran it.
type ImageDigest struct {
	Reference string `json:"reference"`
	Digest    string `json:"digest"`
}
