package cisaudit

import "github.com/gauntlet-e2e/gauntlet/framework/release"

// snapshot is what was read from a running cluster. The rules see nothing else.
type snapshot struct {
	kubernetes release.Version

	apiServer, controllerManager, scheduler, etcd component
	kubelets                                      []component
	embedsEtcd                                    bool
	// secretsProvider is the encryption provider that writes Secrets, or "" if there is none.
	secretsProvider string
	auditPolicy     auditPolicy

	namespaces []namespaceState
	// refusesPrivileged is whether admission refused a privileged pod in a new namespace.
	refusesPrivileged bool
	// enforcesPolicies is whether a network policy stopped a connection.
	enforcesPolicies bool
}

// component is a running program.
type component struct {
	// name is the program's, and for a kubelet also its node's.
	name string
	pid  string
	// settings has flags as "--name", and a kubelet's configuration by dotted path. Lists are joined by commas.
	settings map[string]string
}

type namespaceState struct {
	name string
	// automounts is whether the default service account gives pods a token.
	automounts bool
	hasPolicy  bool
}

// namespacesWhere returns the names of the namespaces that meet the condition.
func (s snapshot) namespacesWhere(condition func(namespaceState) bool) []string {
	var names []string
	for _, namespace := range s.namespaces {
		if condition(namespace) {
			names = append(names, namespace.name)
		}
	}
	return names
}

func (n namespaceState) givesToken() bool { return n.automounts }

func (n namespaceState) lacksPolicy() bool { return !n.hasPolicy }
