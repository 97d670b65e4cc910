package scc

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

// parseYAML reads fields that are laid over an SCC which asks nothing of a pod's identity.
func parseYAML(t *testing.T, fields string) (Constraints, error) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{metadata: {name: own}, runAsUser: {type: RunAsAny}, seLinuxContext: {type: RunAsAny}, " + fields + "}"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return Parse(data)
}

func TestAMalformedSCCIsRefusedByField(t *testing.T) {
	for fields, want := range map[string]string{
		"allowHostNetwrok: true":     `unknown field "allowHostNetwrok"`,
		"allowHostPID: 'yes'":        "allowHostPID",
		"volumes: secret":            "volumes",
		"volumes: [none, secret]":    "volumes: Invalid value",
		"volumes: [configmap]":       `volumes[0]: Unsupported value: "configmap"`,
		"seccompProfiles: [Default]": `seccompProfiles[0]: Unsupported value: "Default"`,
		"priority: -1":               "priority: Invalid value: -1",
		"userNamespaceLevel: Own":    `userNamespaceLevel: Unsupported value: "Own"`,
		"runAsUser: {}":              `runAsUser.type: Unsupported value: ""`,
		"seLinuxContext: {type: No}": "seLinuxContext.type",

		"runAsUser: {type: MustRunAs}":                                      "runAsUser.uid: Required value",
		"runAsUser: {type: MustRunAs, uid: -1}":                             "runAsUser.uid: Invalid value: -1",
		"runAsUser: {type: MustRunAsRange, uidRangeMin: 5}":                 "runAsUser.uidRangeMax: Required value",
		"runAsUser: {type: MustRunAsRange, uidRangeMax: 5}":                 "runAsUser.uidRangeMin: Required value",
		"runAsUser: {type: MustRunAsRange, uidRangeMin: 6, uidRangeMax: 5}": "runAsUser.uidRangeMin: Invalid value: 6",
		"fsGroup: {type: MustRunAsRange}":                                   `fsGroup.type: Unsupported value: "MustRunAsRange"`,
		"supplementalGroups: {type: MustRunAs, ranges: [{min: 2, max: 1}]}": "supplementalGroups.ranges[0].min",
		"allowedCapabilities: [KILL], requiredDropCapabilities: [KILL]":     "allowedCapabilities[0]",
		"defaultAddCapabilities: [KILL], requiredDropCapabilities: [KILL]":  "defaultAddCapabilities[0]",
		"allowedCapabilities: ['*'], requiredDropCapabilities: [KILL]":      "requiredDropCapabilities: Invalid value",
		"allowedFlexVolumes: [{}]":                                          "allowedFlexVolumes[0].driver",
		"forbiddenSysctls: ['*.a']":                                         "forbiddenSysctls[0]",

		"allowPrivilegeEscalation: false, defaultAllowPrivilegeEscalation: true": "defaultAllowPrivilegeEscalation",
	} {
		_, err := parseYAML(t, fields)
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), fields)
	}
}
