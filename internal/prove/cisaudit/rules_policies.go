package cisaudit

import "strings"

func accountRules() []rule {
	return []rule{{
		title: "Default service accounts give pods no token",
		check: noNamespace(namespaceState.givesToken, "automount is on in"), waiver: tokensInLaterNamespaces,
	}}
}

func podSecurityRules() []rule {
	return []rule{
		{title: "Privileged containers are refused", until: cis1v20, check: podPolicy, waiver: withoutPodPolicy},
		{title: "Some mechanism polices pods", since: cis1v23, check: podPolicy, waiver: withoutPodPolicy},
	}
}

func networkRules() []rule {
	return []rule{
		{title: "The network enforces network policies", check: policyEnforcement},
		{
			title: "Every namespace has a network policy",
			check: noNamespace(namespaceState.lacksPolicy, "there is none in"), waiver: noPolicyInLaterNamespaces,
		},
	}
}

func noNamespace(fallsShort func(namespaceState) bool, complaint string) check {
	return func(s snapshot) finding {
		if names := s.namespacesWhere(fallsShort); len(names) > 0 {
			return judged(false, complaint+" "+strings.Join(names, ", "))
		}
		all := s.namespacesWhere(func(namespaceState) bool { return true })
		return judged(len(all) > 0, "checked in "+strings.Join(all, ", "))
	}
}

// podPolicy checks that something refuses privileged pods. For PodSecurityPolicy it reads the flags, since that admits any administrator's
// pod.
func podPolicy(s snapshot) finding {
	if s.refusesPrivileged {
		return judged(true, "a privileged pod was refused")
	}
	found := onAPIServer(includes(enabledPlugins, "PodSecurityPolicy"))(s)
	found.detail = "an administrator's privileged pod was admitted, and " + found.detail
	return found
}

func policyEnforcement(s snapshot) finding {
	if s.enforcesPolicies {
		return judged(true, "a policy stopped a connection between two pods, and let the opposite one through")
	}
	return judged(false, "a pod answered a connection that its policy forbids; use nodes that enforce policies, such as those of `gauntlet image build`")
}
