package result

// Product is what a cell of a matrix has tested.
type Product struct {
	Charts []Chart `json:"charts,omitempty"`
	// Values and Policies are the files that the matrix's axes gave the cell, as the matrix names them.
	Values   []string `json:"values,omitempty"`
	Policies []string `json:"policies,omitempty"`
	// Images are those that the workloads name, whether or not a node ran them.
	Images     []string    `json:"images,omitempty"`
	Privileges []Privilege `json:"privileges,omitempty"`
}

// Chart is a Helm chart that a case deploys.
type Chart struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	AppVersion string `json:"appVersion,omitempty"`
	// Values names the files of values. What they hold may be secret, and is covered by the result's Input.
	Values []string `json:"values,omitempty"`
}

// Privilege is something that a workload asks for, and that a hardened cluster does not give to every pod.
type Privilege struct {
	Workload  string `json:"workload"`
	Privilege string `json:"privilege"`
}
