package violation

import (
	"fmt"
	"strings"
)

// Explain says in a sentence what a violation means.
func Explain(v Violation) string {
	if v.Rule == Unknown {
		return "gauntlet does not know this reason, or the message is cut before it; read the message."
	}
	switch v.Source {
	case PSA:
		return "Pod Security " + psaExplanations()[v.Rule] + "."
	case SCC:
		return explainField("SCC", v.Rule)
	case PSP:
		return explainField("PodSecurityPolicy", v.Rule)
	case SELinux:
		return explainDenial(v)
	case Gatekeeper:
		return "The object breaks Gatekeeper's constraint " + v.Rule + "."
	case Kyverno:
		return "The object breaks Kyverno's rule " + v.Rule + "."
	case VAP:
		return "The object breaks the ValidatingAdmissionPolicy " + v.Rule + "."
	case Webhook:
		return "The admission webhook " + v.Rule + " denied the object."
	}
	if name, isSysctl := strings.CutPrefix(v.Rule, "sysctl:"); isSysctl {
		return "The host's " + name + " is not what a hardened kubelet requires, and the kubelet may not set it."
	}
	return nodeExplanations()[v.Name()]
}

func psaExplanations() map[string]string {
	return map[string]string{
		"allowPrivilegeEscalation":   "requires every container to set allowPrivilegeEscalation to false",
		"appArmorProfile":            "allows only the runtime's AppArmor profile or one of the host's, and not Unconfined",
		"capabilities_baseline":      "allows no capability to be added beyond the runtime's default ones",
		"capabilities_restricted":    "requires every container to drop ALL, in capitals, and to add no capability but NET_BIND_SERVICE",
		"hostNamespaces":             "allows no pod to share the node's network, processes or IPC",
		"hostPathVolumes":            "allows no volume from the node's own file system",
		"hostPorts":                  "allows no container to take a port of the node",
		"hostProbesAndHostLifecycle": "allows no probe or lifecycle hook to name a host",
		"privileged":                 "allows no privileged container",
		"procMount":                  "allows no container to unmask /proc",
		"procMount_restricted":       "allows no container to unmask /proc, even in a user namespace",
		"restrictedVolumes":          "allows only volumes such as configMap, secret, emptyDir, csi and persistentVolumeClaim",
		"runAsNonRoot":               "requires runAsNonRoot to be true, for the pod or for every container",
		"runAsUser":                  "allows no pod or container to set runAsUser to 0",
		"seLinuxOptions":             "allows only the container types of SELinux, and no SELinux user or role",
		"seccompProfile_baseline":    "allows no seccomp profile of the type Unconfined",
		"seccompProfile_restricted":  "requires the seccomp profile RuntimeDefault or Localhost, for the pod or for every container",
		"sysctls":                    "allows only the few sysctls that cannot affect other pods",
		"windowsHostProcess":         "allows no container to run as a process of a Windows host",
	}
}

func explainField(policy, rule string) string {
	if rule == NoneUsable {
		return "Neither the pod's service account nor its creator may use any " + policy + "."
	}
	return "A usable " + policy + " does not allow " + map[string]string{
		"runAsUser": "the uid that the pod runs as", "fsGroup": "the pod's fsGroup", "supplementalGroups": "the pod's supplemental groups",
		"seLinuxOptions": "the pod's SELinux context", "seccomp": "the pod's seccomp profile", "capabilities": "a capability that the pod adds or keeps",
		"volumes": "the type of one of the pod's volumes", "hostNetwork": "the node's network", "hostPID": "the node's processes",
		"hostIPC": "the node's IPC", "hostUsers": "a pod with no user namespace of its own", "hostPort": "a port of the node",
		"privileged": "a privileged container", "allowPrivilegeEscalation": "privilege escalation",
		"readOnlyRootFilesystem": "a writable root file system", "sysctls": "one of the pod's sysctls",
	}[rule] + ", and no other admits the pod."
}

func explainDenial(v Violation) string {
	parts := strings.Split(v.Rule, ":")
	if len(parts) != 4 {
		return "A confined process got EACCES and no AVC was logged, so either a dontaudit rule hides a denial or the file's modes forbid it."
	}
	verb := "denied"
	if v.IsOnlyLogged() {
		verb = "is permissive, and would have denied"
	}
	return fmt.Sprintf("SELinux %s a process of the type %s the permission %s on a %s of the type %s.", verb, parts[0], parts[3], parts[2], parts[1])
}

func nodeExplanations() map[string]string {
	return map[string]string{
		"cis/profile":                    "This release of RKE2 does not take that CIS profile; its name, and the flags that it needs, differ between releases.",
		"cis/etcd-user":                  "In CIS mode RKE2 requires a user and a group named etcd on the host.",
		"kubelet/runAsNonRoot":           "The pod says runAsNonRoot, and the container would run as root, so the kubelet does not start it.",
		"kubelet/nonNumericUser":         "The pod says runAsNonRoot, and the image's USER is a name, so the kubelet cannot tell that it is not root.",
		"kubelet/sysctlForbidden":        "The kubelet refuses a sysctl that is unsafe and not on its list, or that would change the node.",
		"kubelet/appArmor":               "The pod asks for an AppArmor profile, and the node cannot enforce it.",
		"runtime/readOnlyRootFilesystem": "The program wrote to a read-only file system, and needs a volume there.",
		"runtime/operationNotPermitted":  "The kernel refused an operation, as it does for want of a capability or under a seccomp profile.",
		"runtime/permissionDenied":       "The program was denied a file or a port, as one often is that no longer runs as root.",
	}
}
