package violation

// Diagnosis is what running the pod again showed about a silent denial.
type Diagnosis struct {
	Cause Cause `json:"cause"`
	// Path is what the program could not reach.
	Path string `json:"path,omitempty"`
	// Denials are those that the policy's dontaudit rules had hidden.
	Denials []Violation `json:"denials,omitempty"`
	Detail  string      `json:"detail,omitempty"`
}

// Cause is the reason for a silent denial.
type Cause string

// The causes.
const (
	HiddenDenial Cause = "selinux"
	FileModes    Cause = "file-modes"
	UnknownCause Cause = "unknown"
)
