package privilege

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// grants are the objects of a product that give rights to service accounts. A cluster-wide role or binding has no namespace.
type grants struct {
	roles    []rbacv1.Role
	bindings []rbacv1.RoleBinding
	sccs     []scc.Constraints
}

// grantsIn ignores what does not decode, since the server has refused that.
func grantsIn(objects []manifest.Object) (found grants) {
	for _, object := range objects {
		switch kind := object.GroupKind(); {
		case kind.Group == rbacv1.GroupName && strings.HasSuffix(kind.Kind, "RoleBinding"):
			binding, _ := manifest.Decode[rbacv1.RoleBinding](object)
			found.bindings = append(found.bindings, binding)
		case kind.Group == rbacv1.GroupName:
			role, _ := manifest.Decode[rbacv1.Role](object)
			found.roles = append(found.roles, role)
		case kind.Group == scc.Group && kind.Kind == scc.Kind:
			constraints, _ := manifest.Decode[scc.Constraints](object)
			found.sccs = append(found.sccs, constraints)
		}
	}
	return found
}

// to returns the SCCs of a workload's service account, and its roles beyond its own namespace.
func (g grants) to(workload Workload) (found list) {
	account := cmp.Or(workload.Spec.ServiceAccountName, workload.Spec.DeprecatedServiceAccount, "default")
	isItsName := func(name string) bool {
		return slices.Contains([]string{
			"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + workload.Namespace, "system:serviceaccount:" + workload.Namespace + ":" + account,
		}, name)
	}
	for _, constraints := range g.sccs {
		found.addIf(slices.ContainsFunc(slices.Concat(constraints.Users, constraints.Groups), isItsName), "the SCC "+constraints.Name)
	}
	for _, binding := range g.bindings {
		isBound := slices.ContainsFunc(binding.Subjects, func(subject rbacv1.Subject) bool {
			isAccount := subject.Name == account && cmp.Or(subject.Namespace, binding.Namespace) == workload.Namespace
			return subject.Kind == rbacv1.ServiceAccountKind && isAccount || isItsName(subject.Name)
		})
		if isBound {
			found = append(found, g.givenBy(binding, workload.Namespace)...)
		}
	}
	return found
}

func (g grants) givenBy(binding rbacv1.RoleBinding, ownNamespace string) (found list) {
	if name, isSCC := strings.CutPrefix(binding.RoleRef.Name, "system:openshift:scc:"); isSCC {
		return list{"the SCC " + name}
	}
	isClusterWide := binding.Kind == "ClusterRoleBinding"
	found.addIf(isClusterWide, "the cluster-wide role "+binding.RoleRef.Name)
	found.addIf(!isClusterWide && binding.Namespace != ownNamespace, "the role "+binding.RoleRef.Name+" in the namespace "+binding.Namespace)
	for _, role := range g.roles {
		isNamed := role.Name == binding.RoleRef.Name && role.Kind == binding.RoleRef.Kind && (role.Kind != "Role" || role.Namespace == binding.Namespace)
		for _, rule := range role.Rules {
			isUse := isNamed && slices.Contains(rule.Resources, scc.Resource) && (slices.Contains(rule.Verbs, "use") || slices.Contains(rule.Verbs, rbacv1.VerbAll))
			found.addIf(isUse && len(rule.ResourceNames) == 0, "every SCC")
			for _, name := range rule.ResourceNames {
				found.addIf(isUse, "the SCC "+name)
			}
		}
	}
	return found
}
