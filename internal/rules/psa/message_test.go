package psa_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
)

func described(violations []violation.Violation) []string {
	lines := []string{}
	for _, v := range violations {
		lines = append(lines, v.String())
	}
	return lines
}

func TestPSARefusals(t *testing.T) {
	const (
		forbidden  = `pods "p" is forbidden: violates PodSecurity `
		unconfined = `seccompProfile (container "a" must not set securityContext.seccompProfile.type to "Unconfined")`
		unmasked   = `procMount (container "a" must not set securityContext.procMount to "Unmasked")`
	)
	for name, test := range map[string]struct {
		minor   int
		message string
		want    []string
	}{
		"a StatefulSet's event": {
			30, `create Pod p-0 in StatefulSet p failed error: ` + forbidden +
				`"restricted:latest": seccompProfile (pod or containers "z", "a" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")`,
			[]string{"psa/seccompProfile_restricted [a, z]"},
		},
		"both rows, before 1.24": {
			23, forbidden + `"restricted:latest": hostPath volumes (volume "v"), ` + unconfined +
				`, restricted volume types (volume "v" uses restricted volume type "hostPath"), ` + unconfined,
			[]string{"psa/hostPathVolumes", "psa/restrictedVolumes", "psa/seccompProfile_baseline [a]", "psa/seccompProfile_restricted [a]"},
		},
		"no envelope, on 1.22": {
			22, `Error creating: privileged (container "a" must not set securityContext.privileged=true), ` + unconfined,
			[]string{"psa/privileged [a]", "psa/seccompProfile_baseline [a]"},
		},
		"another refusal on 1.22":          {22, `Error creating: pods "p" is forbidden: exceeded quota: q, requested: pods=1`, []string{}},
		"procMount before 1.35":            {34, forbidden + `"restricted:latest": ` + unmasked, []string{"psa/procMount [a]"}},
		"procMount from 1.35":              {35, forbidden + `"restricted:latest": ` + unmasked, []string{"psa/procMount_restricted [a]"}},
		"a pin newer than the server":      {34, forbidden + `"restricted:v1.36": ` + unmasked, []string{"psa/procMount [a]"}},
		"a server whose version is hidden": {0, forbidden + `"restricted:latest": ` + unconfined, []string{"psa/seccompProfile_restricted [a]"}},
		"AppArmor up to 1.29": {
			29, forbidden + `"baseline:latest": forbidden AppArmor profile (container.apparmor.security.beta.kubernetes.io/a="unconfined")`,
			[]string{"psa/appArmorProfile"},
		},
		"a value with a stray quote and parenthesis": {
			30, forbidden + `"baseline:latest": non-default capabilities (container "a" must not include "X"(" in securityContext.capabilities.add), ` +
				`host namespaces (hostPID=true)`,
			[]string{"psa/capabilities_baseline [a]", "psa/hostNamespaces"},
		},
		"reasons that are not known": {
			40, forbidden + `"baseline:latest": hostMoon (pod must not, ever), host namespaces (hostPID=true), hostSun (container "a" shines)`,
			[]string{"psa/hostNamespaces", `psa/unknown "hostMoon (pod must not, ever)"`, `psa/unknown "hostSun (container "a" shines)" [a]`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(described(rules.FromRefusal(test.message, release.V(1, test.minor, 0)))).To(Equal(test.want))
		})
	}
}

func TestWarnings(t *testing.T) {
	const list = `runAsUser=0 (pod and container "a" must not set runAsUser=0)`
	for message, want := range map[string]string{
		`would violate PodSecurity "restricted:latest": ` + list:                      "psa/runAsUser [a]",
		`would violate "latest" version of "restricted" PodSecurity profile: ` + list: "psa/runAsUser [a]",
		`beta.kubernetes.io/os is deprecated`:                                         `"beta.kubernetes.io/os is deprecated"`,
	} {
		NewWithT(t).Expect(described(rules.FromWarning(message, release.V(1, 30, 0)))).To(Equal([]string{want}))
	}
}

func TestTheEdgesOfRefusals(t *testing.T) {
	const (
		psa      = `pods "a" is forbidden: violates PodSecurity "restricted:latest": `
		baseline = `pods "a" is forbidden: violates PodSecurity "baseline:latest": `
	)
	for message, want := range map[string][]string{
		`privileged (container "a" must not set securityContext.privileged=true)`: {},
		psa + `new (value "(" and "a), b"), other (c)`:                            {`psa/unknown "new (value "(" and "a), b")"`, `psa/unknown "other (c)"`},
		psa + `new (value ")", b), other (c)`:                                     {`psa/unknown "new (value ")", b)"`, `psa/unknown "other (c)"`},
		psa + `new "a, b", other`:                                                 {`psa/unknown "new "a, b""`, `psa/unknown "other"`},
		psa + `new (a (b), privileged`:                                            {`psa/unknown "new (a (b), privileged"`},
		psa + `new (a (b)privileged (c), d`:                                       {`psa/unknown "new (a (b)privileged (c), d"`},
		psa + `new (a b, privileged (c))`:                                         {`psa/unknown "new (a b, privileged (c))"`},
		psa:                                                                       {`psa/unknown "` + psa + `"`},
		baseline + "procMount (a), procMount (b)":                                 {"psa/procMount", "psa/procMount_restricted"},
		baseline + "procMount (pod must set it)":                                  {"psa/procMount_restricted"},
		baseline + "runAsUser=0 (a), procMount (b)":                               {"psa/procMount_restricted", "psa/runAsUser"},
		baseline + "unrestricted capabilities (a), procMount (b)":                 {"psa/capabilities_restricted", "psa/procMount_restricted"},
	} {
		NewWithT(t).Expect(described(rules.FromRefusal(message, release.V(1, 30, 3)))).To(Equal(want), message)
	}
}
