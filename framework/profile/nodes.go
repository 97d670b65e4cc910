package profile

import "slices"

// Nodes is how the nodes of a cluster are set up. The zero value is one node with nothing changed.
type Nodes struct {
	// Workers is the number of nodes besides the control plane's.
	Workers int `json:"workers,omitempty"`
	// Roles lists the role of each node. It is empty for one server and its workers.
	Roles []Role `json:"roles,omitempty"`
	// Sysctls override the kernel settings that the nodes see, by dotted name.
	Sysctls map[string]string `json:"sysctls,omitempty"`
}

// Role is a node's role in an RKE2 cluster.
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
