package profile

import "slices"

// Nodes is how the nodes of a cluster are set up. The zero value is one node with nothing changed.
type Nodes struct {
	// Workers is the number of nodes besides the control plane's.
	Workers int `json:"workers,omitempty"`
	// Roles has one for each node, where they are other than one server and its workers.
	Roles []Role `json:"roles,omitempty"`
	// Sysctls are what the nodes see in the place of HostSysctls, by dotted name.
	Sysctls map[string]string `json:"sysctls,omitempty"`
}

// Role is the part that a node has in a cluster of RKE2.
type Role string

// The roles. A server has both etcd and the control plane.
const (
	Server       Role = "server"
	Etcd         Role = "etcd"
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
)

// Roles lists the roles in the order in which their nodes must start.
func Roles() []Role {
	return []Role{Server, Etcd, ControlPlane, Worker}
}

// HasEtcd reports whether a node of the role runs etcd.
func (r Role) HasEtcd() bool {
	return r == Server || r == Etcd
}

// HasAPIServer reports whether a node of the role runs the control plane.
func (r Role) HasAPIServer() bool {
	return r == Server || r == ControlPlane
}

// EachRole returns the role of every node.
func (n Nodes) EachRole() []Role {
	if len(n.Roles) > 0 {
		return n.Roles
	}
	return append([]Role{Server}, slices.Repeat([]Role{Worker}, n.Workers)...)
}

// HardensNodes reports whether the profile applies the CIS benchmark, on a cluster that has nodes.
func (p Profile) HardensNodes() bool {
	return p.Has(CIS) || p.Has(RKE2CIS)
}
