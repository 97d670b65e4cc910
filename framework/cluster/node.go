package cluster

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
)

// Machine is a Linux machine with a POSIX shell.
type Machine interface {
	// Exec runs a command, and returns its standard output. The input may be nil.
	// The error has the command's standard error.
	Exec(ctx context.Context, input io.Reader, command ...string) ([]byte, error)
}

// Node is a machine with a kubelet, containerd and its ctr. Commands run as root.
type Node interface {
	Machine
	// Name is that of the Node object.
	Name() string
	// RestartRuntime restarts containerd with a umask. Running containers keep running.
	RestartRuntime(ctx context.Context, umask fs.FileMode) error
}

// StaticPodDir is where every node's kubelet looks for static pods.
const StaticPodDir = "/etc/kubernetes/manifests"

// ErrNodeRefused is wrapped by the error of a start that failed because a node's kubelet would not run on that node.
// The error's text then has the kubelet's own line.
var ErrNodeRefused = errors.New("the kubelet refused to start")

// SELinuxNode is a node of a cluster that has the capability SELinux.
type SELinuxNode interface {
	Node
	// LoadPolicy loads the node's own policy with a change applied. The mode and the booleans stay as they are.
	LoadPolicy(ctx context.Context, change profile.PolicyChange) error
	// Audit returns all that the kernel has audited from a mark up to the call. It fails if a record was lost.
	Audit(ctx context.Context, since AuditMark) (AuditFeed, error)
}

// AuditMark is a moment in a node's audit log and its kernel's log. The zero value is the boot.
type AuditMark struct {
	LogBytes, KernelLines int
}

// AuditFeed is a part of what a node's kernel has audited.
type AuditFeed struct {
	// Records are the lines of the two logs, unchanged.
	Records string
	// Sessions maps the field ses of a record to its container.
	Sessions map[string]AuditedContainer
	End      AuditMark
}

// AuditedContainer is a container that the node has started.
type AuditedContainer struct {
	// ID is the container runtime's ID, which changes with each restart.
	ID string
	// Pod is the UID that the kubelet uses. For a static pod, it differs from the UID of the mirror pod.
	Pod types.UID
	// Name is empty for the pod's sandbox.
	Name string
	// Context is the SELinux context. It is empty for a privileged container.
	Context string
}
