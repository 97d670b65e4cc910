package cisaudit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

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

// read takes the snapshot. Each reader fills in fields of its own.
func (a *auditor) read(ctx context.Context) error {
	a.found = snapshot{kubernetes: a.client.Version, kubelets: make([]component, len(a.nodes))}
	group, ctx := errgroup.WithContext(ctx)
	for _, read := range []func(context.Context) error{a.readControlPlane, a.readEtcd, a.readNamespaces, a.tryPrivilegedPod, a.measureNetwork} {
		group.Go(func() error { return read(ctx) })
	}
	for i, node := range a.nodes {
		group.Go(func() (err error) {
			a.found.kubelets[i], err = readKubelet(ctx, a.client, node)
			return err
		})
	}
	return group.Wait()
}

func (a *auditor) readControlPlane(ctx context.Context) error {
	running, err := readProcesses(ctx, a.traits.ControlPlane, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	if err != nil {
		return err
	}
	a.found.apiServer = running["kube-apiserver"]
	a.found.controllerManager = running["kube-controller-manager"]
	a.found.scheduler = running["kube-scheduler"]
	err = a.readAPIServerFile(ctx, encryptionFlag, func(content []byte) (err error) {
		a.found.secretsProvider, err = secretsProvider(content)
		return err
	})
	if err != nil {
		return err
	}
	return a.readAPIServerFile(ctx, auditPolicyFlag, func(content []byte) error { return yaml.Unmarshal(content, &a.found.auditPolicy) })
}

// readAPIServerFile does nothing if the flag is absent, which is for the rules to report.
func (a *auditor) readAPIServerFile(ctx context.Context, flag string, parse func([]byte) error) error {
	file := a.found.apiServer.file(flag)
	if file == "" {
		return nil
	}
	content, err := a.traits.ControlPlane.Exec(ctx, nil, "cat", file)
	if err == nil {
		err = parse(content)
	}
	if err != nil {
		return fmt.Errorf("reading the API server's %s: %w", flag, err)
	}
	return nil
}

// readNamespaces leaves out those that gauntlet made for its controls, and those on their way out.
func (a *auditor) readNamespaces(ctx context.Context) error {
	core := a.client.Typed.CoreV1()
	namespaces, err := core.Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing namespaces: %w", err)
	}
	accounts, err := core.ServiceAccounts("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + defaultAccount})
	if err != nil {
		return fmt.Errorf("listing service accounts: %w", err)
	}
	policies, err := a.client.Typed.NetworkingV1().NetworkPolicies("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing network policies: %w", err)
	}
	for _, namespace := range namespaces.Items {
		if strings.HasPrefix(namespace.Name, kube.ControlPrefix) || namespace.DeletionTimestamp != nil {
			continue
		}
		a.found.namespaces = append(a.found.namespaces, namespaceState{
			name: namespace.Name,
			automounts: !slices.ContainsFunc(accounts.Items, func(account corev1.ServiceAccount) bool {
				automount := account.AutomountServiceAccountToken
				return account.Namespace == namespace.Name && automount != nil && !*automount
			}),
			hasPolicy: slices.ContainsFunc(policies.Items, func(policy networkingv1.NetworkPolicy) bool {
				return policy.Namespace == namespace.Name
			}),
		})
	}
	return nil
}

func (a *auditor) tryPrivilegedPod(ctx context.Context) error {
	pod := toolboxPod("privileged")
	pod.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	_, err := a.dryRun(ctx, a.namespace, pod)
	a.found.refusesPrivileged = kube.IsRefusal(err)
	if err != nil && !a.found.refusesPrivileged {
		return fmt.Errorf("trying a privileged pod: %w", err)
	}
	return nil
}
