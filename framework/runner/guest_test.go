//go:build nodes

package runner_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// The case expects to be admitted, and would be. The node is permissive, and its containerd labels nothing.
func TestGuestWhoseSELinuxIsSilentlyOffIsAnError(t *testing.T) {
	testenv.Guest(t)
	provider := vm.Provider{Assets: testenv.Assets(t)}
	options := localOptions(t)
	options.Provider = sabotaged{provider, func(spec *cluster.Spec) { spec.Profile.Names = []profile.Name{profile.Baseline} }}
	path := writeScenario(t, "{profile: [selinux, baseline]}", map[string]string{"app": workload("Job", "", "")})
	outcome := runPlan(t, planFor(t, provider, path, scenariofile.Overrides{}), options)["app"]
	NewWithT(t).Expect(outcome).To(And(
		end(result.Error, "it is permissive"), end(result.Error, "the container runtime does not use SELinux"), end(result.Error, "the pod wrote the file"),
	))
}
