package privilege

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

func TestEachPrivilegeIsListedWithItsWorkload(t *testing.T) {
	g := NewWithT(t)
	objects, err := manifest.Read("m.yaml", []byte(`
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: app, annotations: {container.apparmor.security.beta.kubernetes.io/app: unconfined}}
spec:
  serviceAccountName: agent
  hostNetwork: true
  securityContext: {runAsUser: 0, seLinuxOptions: {type: spc_t}}
  volumes: [{name: logs, hostPath: {path: /var/log}}, {name: run, hostPath: {path: /run}}]
  initContainers: [{name: init, image: "init:1", securityContext: {privileged: true, runAsUser: 7}, volumeMounts: [{name: run, mountPath: /run}]}]
  containers:
    - {name: app, image: "app:1", ports: [{hostPort: 80}], securityContext: {capabilities: {add: [NET_ADMIN]}}, volumeMounts: [{name: logs, readOnly: true}]}
---
{apiVersion: v1, kind: Pod, metadata: {name: plain, namespace: app}, spec: {containers: [{name: app, image: "app:1"}]}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {name: view}, subjects: [{kind: ServiceAccount, name: agent, namespace: app}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, roleRef: {name: edit}, subjects: [{kind: ServiceAccount, name: agent, namespace: other}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: c, namespace: app}, roleRef: {name: "system:openshift:scc:anyuid"}, subjects: [{kind: ServiceAccount, name: agent}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: d, namespace: other}, roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: ServiceAccount, name: agent, namespace: app}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: [{verbs: [use], resources: [securitycontextconstraints], resourceNames: [hostaccess]}]}
---
{apiVersion: security.openshift.io/v1, kind: SecurityContextConstraints, metadata: {name: own}, users: ["system:serviceaccount:app:agent"]}
`))
	g.Expect(err).NotTo(HaveOccurred())
	var workloads []Workload
	for _, object := range objects[:2] {
		template, err := object.Template()
		g.Expect(err).NotTo(HaveOccurred())
		workloads = append(workloads, Workload{ID: object.ID(), Namespace: "app", Annotations: template.Annotations, Spec: template.Spec})
	}
	product := Describe(result.Product{}, workloads, objects)
	g.Expect(product.Images).To(HaveExactElements("app:1", "init:1"))
	var names []string
	for _, one := range product.Privileges {
		g.Expect(one.Workload).To(Equal("app/Pod/agent"))
		names = append(names, one.Privilege)
	}
	g.Expect(names).To(ConsistOf(
		"the node's network", "the node's path /var/log, read-only", "the node's path /run, writable", "the node's port 80", "a privileged container",
		"the user root", "the fixed user 7", "the capability NET_ADMIN", "the SELinux type spc_t", "the cluster-wide role view", "the SCC anyuid",
		"no AppArmor profile", "the role r in the namespace other", "the SCC hostaccess", "the SCC own",
	))
}
