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
