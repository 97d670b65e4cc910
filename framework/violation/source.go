package violation

// Source is the component that refused.
type Source string

// The sources.
const (
	PSA        Source = "psa"
	PSP        Source = "psp"
	SCC        Source = "scc"
	SELinux    Source = "selinux"
	CIS        Source = "cis"
	Kubelet    Source = "kubelet"
	Runtime    Source = "runtime"
	Gatekeeper Source = "gatekeeper"
	Kyverno    Source = "kyverno"
	VAP        Source = "vap"
	// Webhook is any other than those of Gatekeeper and Kyverno.
	Webhook Source = "webhook"
)

// Sources lists every source.
func Sources() []Source {
	return []Source{PSA, PSP, SCC, SELinux, CIS, Kubelet, Runtime, Gatekeeper, Kyverno, VAP, Webhook}
}

// Rules lists the rules of a source. It is nil where they are named after the user's own policies, types or sysctls.
func (s Source) Rules() []string {
	switch s {
	case PSA:
		return append(psaRules(), Unknown)
	case PSP, SCC:
		return []string{
			"runAsUser", "fsGroup", "supplementalGroups", "seLinuxOptions", "seccomp", "capabilities", "volumes",
			"hostNetwork", "hostPID", "hostIPC", "hostUsers", "hostPort", "privileged", "allowPrivilegeEscalation",
			"readOnlyRootFilesystem", "sysctls", NoneUsable, Unknown,
		}
	case Kubelet:
		return []string{"runAsNonRoot", "nonNumericUser", "sysctlForbidden", "appArmor", Unknown}
	case Runtime:
		return []string{"readOnlyRootFilesystem", "operationNotPermitted", "permissionDenied", Unknown}
	default:
		return nil
	}
}
