package planner

import (
	"bytes"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// Footprint is the part of a cluster that a case touches.
type Footprint struct {
	// Whole is set for a case that could affect any other case, and so must run alone.
	Whole bool
	names map[string]bool
}

// FootprintOf returns the namespaces and cluster-scoped objects of a case.
func FootprintOf(c scenario.Case) Footprint {
	footprint := Footprint{Whole: !c.Setup.IsEmpty(), names: map[string]bool{}}
	// To explain a denial that SELinux does not log, the node is made permissive for a while.
	if c.ReadsDenials() {
		footprint.names["selinux"] = true
	}
	for _, step := range c.Steps {
		// Refusals show up as events, and a controller drops events once a thousand are queued.
		if countWorkloads(step.Objects()) > manyWorkloads {
			footprint.names["events"] = true
		}
		for _, object := range step.Objects() {
			footprint.addObject(object, c.Profile)
		}
		for _, install := range step.Installs {
			// Rancher installs more once it is connected, and a chart that queries the cluster may render more than its preview.
			footprint.Whole = footprint.Whole || install.Chart == nil || install.Chart.QueriesCluster()
		}
		switch {
		case step.Patch != nil:
			footprint.addRef(step.Patch.Object)
			footprint.addChange(step.Patch.Object.Kind, c.Profile)
		case step.Delete != nil:
			footprint.addRef(step.Delete.Object)
			footprint.addChange(step.Delete.Object.Kind, c.Profile)
		case step.Probe != nil:
			footprint.addRef(step.Probe.Object)
			if request := step.Probe.HTTP; request != nil && request.From != "" {
				footprint.names["Namespace/"+request.From] = true
			}
		case step.Assert != nil:
			footprint.addRef(step.Assert.Object)
		case step.Reconfigure != nil:
			footprint.Whole = true
		}
	}
	return footprint
}

const manyWorkloads = 20

func countWorkloads(objects []manifest.Object) (count int) {
	for _, object := range objects {
		if object.Role() == manifest.Workload {
			count++
		}
	}
	return count
}

// addChange makes the footprint whole if the kind is a parameter of one of the profile's policies, since those judge every case.
func (f *Footprint) addChange(kind string, hardening profile.Profile) {
	f.Whole = f.Whole || slices.ContainsFunc(hardening.Policies, func(policy manifest.Object) bool { return policy.Text("spec", "paramKind", "kind") == kind })
}

func (f *Footprint) addObject(object manifest.Object, hardening profile.Profile) {
	f.addChange(object.Body.GetKind(), hardening)
	f.Whole = f.Whole || object.Static
	switch object.Role() {
	case manifest.Namespace, manifest.Namespaced, manifest.Workload:
		f.names["Namespace/"+object.Namespace()] = true
		// A DaemonSet may get a placeholder Node, on which every other DaemonSet would land too. Host ports also belong to a node.
		if object.Body.GetKind() == "DaemonSet" || usesHostPorts(object) {
			f.names["nodes"] = true
		}
		if claimsAddress(object) {
			f.names["addresses"] = true
		}
	case manifest.ClusterGrant:
		f.names[object.ID()] = true
		// Under PodSecurityPolicy or SCCs, a grant decides which pods are admitted.
		f.Whole = f.Whole || hardening.DependsOnGrants()
	default:
		f.Whole = true
	}
}

func (f *Footprint) addRef(ref manifest.Ref) {
	switch {
	case ref.Kind == "Namespace" && ref.Name != "":
		f.names["Namespace/"+ref.Name] = true
	case ref.Namespace != "":
		f.names["Namespace/"+ref.Namespace] = true
	default:
		f.Whole = true
	}
}

// usesHostPorts looks at the object's text, since each kind keeps its pod spec in another place.
func usesHostPorts(object manifest.Object) bool {
	if object.Role() != manifest.Workload {
		return false
	}
	text, err := object.Body.MarshalJSON()
	return err != nil || bytes.Contains(text, []byte(`"hostPort":`)) || bytes.Contains(text, []byte(`"hostNetwork":true`))
}

// claimsAddress reports whether an object is a Service that takes a node port or an IP address of its own choice.
func claimsAddress(object manifest.Object) bool {
	kind := object.Text("spec", "type")
	address := object.Text("spec", "clusterIP")
	return object.Body.GetKind() == "Service" && (kind == "NodePort" || kind == "LoadBalancer" || address != "" && address != "None")
}

// Overlaps reports whether two cases must not run at the same time.
func (f Footprint) Overlaps(other Footprint) bool {
	for name := range f.names {
		if other.names[name] {
			return true
		}
	}
	return f.Whole || other.Whole
}
