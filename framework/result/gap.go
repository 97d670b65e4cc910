package result

import "slices"

// Gap is a file or an object of the input that may make or refuse a pod, and that nothing judged.
type Gap struct {
	// Object is an object's ID, or the path of a file or a folder.
	Object string `json:"object"`
	// Kind is that of an object, with its group: "Rollout.argoproj.io".
	Kind string `json:"kind,omitempty"`
	// File is the manifest, chart or kustomization that has it.
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
	// Accept is the name to give to --accept-unchecked.
	Accept string `json:"accept"`
}

// FileGap is the gap of a whole file or folder.
func FileGap(path, reason string) Gap {
	return Gap{Object: path, File: path, Reason: reason, Accept: path}
}

// ExemptWorkloads returns the workloads that were admitted only by an exemption, a label or a grant.
func (o Observation) ExemptWorkloads() []string {
	var workloads []string
	for _, one := range o.Exempted {
		workloads = append(workloads, one.Workload)
	}
	slices.Sort(workloads)
	return slices.Compact(workloads)
}
