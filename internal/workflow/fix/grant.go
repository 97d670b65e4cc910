package fix

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

func needsPolicy(one violation.Violation) bool {
	return one.Source == violation.SCC || one.Source == violation.PSP
}

// grant lets the workload's service account use an SCC or a PodSecurityPolicy, unless the pod's own change will do.
func (s *Search) grant(w workload) ([]result.Change, error) {
	index := slices.IndexFunc(w.violations, func(one violation.Violation) bool {
		_, isMendable := rules.RemedyFor(one)
		return needsPolicy(one) && (w.isKept || !isMendable)
	})
	if index < 0 {
		return nil, nil
	}
	if w.object.Body == nil {
		s.Obstacle = w.id + " needs a grant, and cannot be given an account of its own, since its operator makes its pods; name one in the operator's settings"
		return nil, nil
	}
	rule := rbacv1.PolicyRule{APIGroups: []string{"policy"}, Resources: []string{"podsecuritypolicies"}, ResourceNames: []string{"system-unrestricted-psp"}, Verbs: []string{"use"}}
	what := "PodSecurityPolicy"
	allows := "anything, and so take over a node"
	if len(w.violations) == 1 && w.violations[0].Name() == "psp/"+fielderror.NoneUsable {
		rule.ResourceNames = []string{"global-restricted-psp"}
		allows = "what that policy allows, which is little"
	}
	if w.violations[index].Source == violation.SCC {
		least, isFound := s.leastSCC(w)
		if !isFound {
			return nil, nil
		}
		rule.APIGroups = []string{scc.Group}
		rule.Resources = []string{scc.Resource}
		rule.ResourceNames = []string{least.Name}
		what = "SCC"
		allows = allowedBy(least)
	}
	change, account, err := s.ownAccount(w)
	meta := metav1.ObjectMeta{Name: account + "-uses-" + rule.ResourceNames[0], Namespace: namespaceOf(w.id)}
	role, roleErr := json.Marshal(rbacv1.Role{TypeMeta: rbacKind("Role"), ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}})
	binding, bindingErr := bind("RoleBinding", meta, rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: meta.Name}, meta.Namespace, account)
	change.Kind = result.Grant
	change.Object = w.id
	change.Objects = append(change.Objects, role, binding)
	change.Summary += fmt.Sprintf("let its service account %s use the %s %s", account, what, rule.ResourceNames[0])
	change.GivesAway = fmt.Sprintf("Whoever may create a pod in %s can name that account, and use %s.", meta.Namespace, allows)
	return []result.Change{change}, errors.Join(err, roleErr, bindingErr)
}

// leastSCC returns the default SCC that allows least among those that admit the pod as it is.
func (s *Search) leastSCC(w workload) (scc.Constraints, bool) {
	// A cluster of the user's own may have SCCs though no profile names them.
	openShift := scc.ReleaseOf(s.Case.Kubernetes)
	if s.Case.Profile.OpenShift != nil {
		openShift = s.Case.Profile.OpenShift.Release
	}
	defaults := scc.Defaults(openShift)
	for i := range defaults {
		defaults[i].Priority = nil
	}
	var annotations map[string]string
	if namespace := s.find("Namespace/" + namespaceOf(w.id)); namespace.Body != nil {
		annotations = namespace.Body.GetAnnotations()
	}
	ranges, rangesErr := scc.ReadRanges(scc.Annotate(annotations, 0))
	admitted, err := scc.Admit(scc.Request{
		OpenShift: openShift, Pod: &corev1.Pod{ObjectMeta: w.template.ObjectMeta, Spec: w.template.Spec}, Ranges: ranges, Constraints: defaults,
		MayUse: func(scc.Constraints) scc.Subject { return scc.ServiceAccount },
	})
	if err != nil || rangesErr != nil {
		return scc.Constraints{}, false
	}
	index := slices.IndexFunc(defaults, func(one scc.Constraints) bool { return one.Name == admitted.Annotations[scc.ChosenAnnotation] })
	return defaults[max(index, 0)], index >= 0
}

func allowedBy(c scc.Constraints) string {
	if c.AllowPrivilegedContainer {
		return "anything, and so take over a node"
	}
	var allowed []string
	for _, one := range []struct {
		isAllowed bool
		what      string
	}{
		{c.RunAsUser.Type == scc.RunAsAny, "any uid, root too"},
		{c.RunAsUser.Type == scc.MustRunAsNonRoot, "any uid but root"},
		{c.AllowHostNetwork, "the node's network and ports"},
		{c.AllowHostPID, "the node's processes"},
		{c.AllowHostDirVolumePlugin, "the node's files"},
		{c.AllowPrivilegeEscalation == nil || *c.AllowPrivilegeEscalation, "privilege escalation"},
	} {
		if one.isAllowed {
			allowed = append(allowed, one.what)
		}
	}
	return cmp.Or(strings.Join(allowed, "; "), "what that SCC allows")
}
