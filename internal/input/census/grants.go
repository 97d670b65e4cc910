package census

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/match"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// grantsOfUse returns the target's sort of policy, the roles that allow the use of one, and the bindings that may be to such a role.
func grantsOfUse(all []manifest.Object, target profile.Profile) (grants []manifest.Object) {
	allowsUse := map[string]bool{}
	for _, object := range all {
		switch kind := object.Body.GetKind(); {
		case kind == scc.Kind && target.OpenShift != nil, kind == "PodSecurityPolicy" && target.PSP != nil:
			grants = append(grants, object)
		case strings.HasSuffix(kind, "Role"):
			role, _ := manifest.Decode[rbacv1.Role](object) // one that cannot be read allows nothing
			if allowsUse[object.ID()] = slices.ContainsFunc(role.Rules, isOfUse); allowsUse[object.ID()] {
				grants = append(grants, object)
			}
		}
	}
	for _, object := range all {
		role := manifest.Ref{Kind: object.Text("roleRef", "kind"), Name: object.Text("roleRef", "name")}
		if role.Kind == "Role" {
			role.Namespace = object.Namespace()
		}
		// The target may bring a role that the cluster lacks today, as OpenShift does for each SCC.
		if allows, isKnown := allowsUse[role.String()]; role.Name != "" && (allows || !isKnown && role.Kind == "ClusterRole") {
			grants = append(grants, object)
		}
	}
	return grants
}

func isOfUse(rule rbacv1.PolicyRule) bool {
	return match.Lists(rule.Verbs, "use") && (match.Lists(rule.Resources, scc.Resource) || match.Lists(rule.Resources, "podsecuritypolicies"))
}
