package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/policies"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// policyFlags name the policies that a cluster is to have.
type policyFlags struct {
	policies, policyValues []string
}

func (f *policyFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.policies, "policy", nil, "`path` of the cluster's policies, for Gatekeeper, Kyverno or the API server: a file, a folder or a chart; can be repeated")
	flags.StringArrayVar(&f.policyValues, "policy-values", nil, "`file` of values for a chart of policies; can be repeated")
}

func (f *policyFlags) readPolicies(reader policies.Reader) (_ []manifest.Object, err error) {
	if len(f.policies) == 0 && len(f.policyValues) > 0 {
		return nil, errors.New("--policy-values is for a chart of policies; name that with --policy")
	}
	if reader.Values, err = chart.ReadValues(f.policyValues); err != nil {
		return nil, fmt.Errorf("--policy-values: %w", err)
	}
	all, err := reader.ReadAll(f.policies)
	if err != nil {
		return nil, fmt.Errorf("--policy: %w", err)
	}
	return all, nil
}

// admissionFlags change a profile's Pod Security.
type admissionFlags struct {
	exempt          []string
	admissionConfig string
}

func (f *admissionFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&f.exempt, "exempt-namespace", nil, "`namespaces` that the cluster exempts")
	flags.StringVar(&f.admissionConfig, "admission-config", "", "the API server's admission `file`, in the place of the profile's")
}

func (f *admissionFlags) request() (request profile.Request, err error) {
	request.ExemptNamespaces = f.exempt
	for _, namespace := range f.exempt {
		if err := manifest.ValidateNamespace(namespace); err != nil {
			return request, fmt.Errorf("--exempt-namespace: %w", err)
		}
	}
	if f.admissionConfig == "" {
		return request, nil
	}
	if request.AdmissionFile, err = admission.ReadFile(f.admissionConfig, limit.ReadFile); err != nil {
		return request, fmt.Errorf("--admission-config: %w", err)
	}
	return request, nil
}
