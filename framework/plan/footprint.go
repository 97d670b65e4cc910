package plan

import (
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// Footprint is the part of a cluster that a case touches.
type Footprint struct {
	// whole is set for a case that could change what any other sees.
	whole bool
	names map[string]bool
}

// FootprintOf returns the namespaces and cluster-scoped objects of a case.
func FootprintOf(c scenario.Case) Footprint {
	footprint := Footprint{names: map[string]bool{}}
	for _, step := range c.Steps {
		for _, object := range step.Deploy {
			switch object.Role() {
			case manifest.Namespace, manifest.Namespaced, manifest.Workload:
				footprint.names["Namespace/"+object.Namespace()] = true
				// A DaemonSet may be given a node, which every other DaemonSet would land on too.
				if object.Body.GetKind() == "DaemonSet" {
					footprint.names["nodes"] = true
				}
				if claimsAddress(object) {
					footprint.names["addresses"] = true
				}
			case manifest.ClusterGrant:
				footprint.names[object.ID()] = true
				// Under PodSecurityPolicy a grant decides which pods are admitted.
				footprint.whole = footprint.whole || c.Profile.PSP != nil
			default:
				footprint.whole = true
			}
		}
	}
	return footprint
}

// claimsAddress reports whether an object is a Service that takes a node port or an IP address of its own choice.
func claimsAddress(object manifest.Object) bool {
	kind, address := object.Text("spec", "type"), object.Text("spec", "clusterIP")
	return object.Body.GetKind() == "Service" && (kind == "NodePort" || kind == "LoadBalancer" || address != "" && address != "None")
}

// Overlaps reports whether two cases must not run at the same time.
func (f Footprint) Overlaps(other Footprint) bool {
	for name := range f.names {
		if other.names[name] {
			return true
		}
	}
	return f.whole || other.whole
}
