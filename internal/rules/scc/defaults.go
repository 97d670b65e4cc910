package scc

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// everyone is the group of all who have logged in, service accounts included.
const everyone = "system:authenticated"

// Defaults returns the SCCs of a new cluster of an OpenShift release.
func Defaults(openShift release.Version) []Constraints {
	restricted := restrictedOf(openShift)
	nonRoot := restricted.variant("nonroot", func(c *Constraints) {
		c.RunAsUser.Type = MustRunAsNonRoot
		c.FSGroup.Type = RunAsAny
	})
	anyUID := nonRoot.variant("anyuid", func(c *Constraints) {
		c.RunAsUser.Type = RunAsAny
		c.RequiredDropCapabilities = []corev1.Capability{"MKNOD"}
	})
	hostMount := anyUID.variant("hostmount-anyuid", func(c *Constraints) { c.allowVolumes(hostPathVolume, "nfs") })
	hostNetwork := restricted.variant("hostnetwork", func(c *Constraints) {
		c.AllowHostNetwork = true
		c.AllowHostPorts = true
		c.SupplementalGroups.Type = MustRunAs
	})
	hostAccess := hostNetwork.variant("hostaccess", func(c *Constraints) {
		c.AllowHostIPC = true
		c.AllowHostPID = true
		c.SupplementalGroups.Type = RunAsAny
		c.allowVolumes(hostPathVolume)
	})
	privileged := hostAccess.variant("privileged", allowEverything)

	var later []Constraints
	if openShift.AtLeast(4, 11, 0) {
		later = []Constraints{restricted.variant("restricted-v2", tighten), nonRoot.variant("nonroot-v2", tighten), hostNetwork.variant("hostnetwork-v2", tighten)}
	} else {
		restricted.Groups = []string{everyone}
	}
	if openShift.AtLeast(4, 18, 0) {
		later = append(later, hostMount.variant("hostmount-anyuid-v2", func(c *Constraints) { c.SELinuxContext.Type = RunAsAny }))
	}
	if openShift.AtLeast(4, 20, 0) {
		later = append(later, later[0].variant("restricted-v3", inUserNamespace(1000)), restricted.variant("nested-container", allowNesting))
	}
	anyUID.Priority = new(int32(10))
	anyUID.Groups = []string{"system:cluster-admins"}
	hostMount.Users = []string{"system:serviceaccount:openshift-infra:pv-recycler-controller"}
	return append(later, restricted, nonRoot, anyUID, hostMount, hostNetwork, hostAccess, privileged)
}

// BoundToEveryone names the SCCs that a release grants to everyone through RBAC.
func BoundToEveryone(openShift release.Version) []string {
	switch {
	case openShift.AtLeast(4, 20, 0):
		return []string{"restricted-v2", "restricted-v3"}
	case openShift.AtLeast(4, 11, 0):
		return []string{"restricted-v2"}
	default:
		return nil
	}
}

func restrictedOf(openShift release.Version) Constraints {
	c := Constraints{
		AllowPrivilegeEscalation: new(true),
		RequiredDropCapabilities: []corev1.Capability{"KILL", "MKNOD", "SETUID", "SETGID"},
		RunAsUser:                UserStrategy{Type: MustRunAsRange},
		SELinuxContext:           SELinuxStrategy{Type: MustRunAs},
		FSGroup:                  GroupStrategy{Type: MustRunAs},
		SupplementalGroups:       GroupStrategy{Type: RunAsAny},
		Volumes:                  []string{"configMap", "downwardAPI", "emptyDir", "persistentVolumeClaim", "projected", "secret"},
	}
	c.APIVersion = Group + "/v1"
	c.Kind = Kind
	c.Name = "restricted"
	for volume, firstMinor := range map[string]int{"ephemeral": 12, "csi": 13, "image": 20} {
		if openShift.AtLeast(4, firstMinor, 0) {
			c.allowVolumes(volume)
		}
	}
	return c
}

func (c Constraints) variant(name string, change func(*Constraints)) Constraints {
	c.Name = name
	change(&c)
	return c
}

func (c *Constraints) allowVolumes(kinds ...string) {
	c.Volumes = slices.Sorted(slices.Values(slices.Concat(c.Volumes, kinds)))
	c.AllowHostDirVolumePlugin = slices.Contains(c.Volumes, hostPathVolume)
}

// tighten makes an SCC fit the Pod Security level restricted.
func tighten(c *Constraints) {
	c.AllowPrivilegeEscalation = new(false)
	c.SeccompProfiles = []string{runtimeDefault}
	c.AllowedCapabilities = []corev1.Capability{"NET_BIND_SERVICE"}
	c.RequiredDropCapabilities = []corev1.Capability{"ALL"}
}

func inUserNamespace(firstID int64) func(*Constraints) {
	ids := IDRange{firstID, 65534}
	return func(c *Constraints) {
		c.UserNamespaceLevel = requireOwnUsers
		c.RunAsUser.UIDRangeMin = &ids.Min
		c.RunAsUser.UIDRangeMax = &ids.Max
		c.FSGroup = GroupStrategy{Type: MustRunAs, Ranges: []IDRange{ids}}
		c.SupplementalGroups = c.FSGroup
	}
}

func allowNesting(c *Constraints) {
	inUserNamespace(0)(c)
	c.AllowedCapabilities = []corev1.Capability{"SETUID", "SETGID"}
	c.RequiredDropCapabilities = nil
	c.SELinuxContext.SELinuxOptions = &corev1.SELinuxOptions{Type: "container_engine_t"}
	c.SeccompProfiles = []string{anything}
}

func allowEverything(c *Constraints) {
	all := []string{anything}
	c.AllowPrivilegedContainer = true
	c.Volumes = all
	c.SeccompProfiles = all
	c.AllowedUnsafeSysctls = all
	c.AllowedCapabilities = []corev1.Capability{anything}
	c.RequiredDropCapabilities = nil
	c.RunAsUser.Type = RunAsAny
	c.SELinuxContext.Type = RunAsAny
	c.FSGroup.Type = RunAsAny
	c.Users = []string{"system:admin", "system:serviceaccount:openshift-infra:build-controller"}
	c.Groups = []string{"system:cluster-admins", "system:nodes", "system:masters"}
}
