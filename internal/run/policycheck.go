package run

import (
	"context"
	"errors"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/rehearse"
)

// policyCheck makes sure that each webhook and policy of a case has seen each workload.
type policyCheck struct {
	*workspace
	guard *guard
}

// askWebhooks sends again, as dry runs, this step's workloads that a webhook or an engine may have missed. That happens if the workload was
// created first, or if the server ignores the webhook's failures.
func (p *policyCheck) askWebhooks(ctx context.Context, findings []observe.Finding) []observe.Finding {
	policies := slices.DeleteFunc(p.deployment.Current(), func(applied deploy.Applied) bool {
		isWebhook := applied.Object.Role() == manifest.Callout && account.IsPolicy(applied.Object)
		engine := product.EngineOf(applied.Object)
		return applied.Stored.Body == nil || !isWebhook && (applied.IsUntouched || engine == nil || p.Engines.Runs(engine) || !p.coverage.Enforced[applied.Object.ID()])
	})
	for _, policy := range policies {
		p.coverage.Enforced[policy.Object.ID()] = true
	}
	hasStuck := slices.ContainsFunc(findings, func(finding observe.Finding) bool { return finding.State == result.Stuck })
	ctx, cancel := timeout.Within(ctx, p.webhookBound(), "waiting for it")
	defer cancel()
	var completed []observe.Finding
	for _, finding := range findings {
		if len(policies) == 0 || finding.IsUntouched || isStopped(finding) || finding.Maker.Body == nil {
			completed = append(completed, finding)
			continue
		}
		missed, failOpen := p.mayHaveMissed(policies, finding.Maker)
		var refused []observe.Finding
		err := errors.New("a workload of the case is stuck, so it was not waited for")
		if len(missed) > 0 && !hasStuck {
			refused, err = p.guard.server().AskWebhooks(ctx, finding.Maker, failOpen)
			p.noteRehearsed(finding.Maker)
		}
		for i := 0; err != nil && i < len(missed); i++ {
			p.coverage.Unproved[missed[i]] = err.Error()
		}
		for i := range refused {
			refused[i].Workload.Workload = finding.Workload.Workload
			refused[i].Violations = violation.On(finding.Workload.Workload, refused[i].Violations)
		}
		completed = append(completed, refused...)
		if len(refused) == 0 {
			completed = append(completed, finding)
		}
	}
	return completed
}

// mayHaveMissed returns the IDs of the policies that may not have seen a new workload, and the names of their webhooks that fail open.
func (p *policyCheck) mayHaveMissed(policies []deploy.Applied, object manifest.Object) (ids, failOpen []string) {
	for _, workload := range p.coverage.Workloads([]manifest.Object{object}) {
		for _, policy := range policies {
			isMissed := !policy.IsUntouched && p.coverage.Applies(policy.Stored, workload)
			for _, webhook := range account.Webhooks(policy.Stored) {
				if webhook.FailurePolicy != nil && *webhook.FailurePolicy == admissionv1.Ignore && p.coverage.IsCalled(webhook, workload) {
					isMissed = true
					failOpen = append(failOpen, webhook.Name)
				}
			}
			if isMissed {
				ids = append(ids, policy.Object.ID())
			}
		}
	}
	return ids, failOpen
}

// askPolicies adds all the refusals and warnings of ValidatingAdmissionPolicies to the report, and records which policies are in force.
func (p *policyCheck) askPolicies(ctx context.Context, report *observe.Report) error {
	server := p.guard.server()
	bindings, err := server.Bindings(ctx)
	if err != nil {
		return err
	}
	warnings, err := server.Warnings(ctx, report.Findings, bindings)
	if err != nil {
		return err
	}
	report.Warnings = append(report.Warnings, warnings...)
	if err := server.AddRefusingPolicies(ctx, report.Findings, bindings); err != nil {
		return err
	}
	for _, applied := range p.deployment.Current() {
		if applied.Stored.Body == nil || !account.IsPolicy(applied.Object) {
			continue
		}
		isInForce, err := p.isInForce(ctx, applied.Stored, bindings, report.Findings)
		if err != nil {
			return err
		}
		p.coverage.Enforced[applied.Object.ID()] = p.coverage.Enforced[applied.Object.ID()] || isInForce
	}
	return nil
}

// isInForce is true of a ValidatingAdmissionPolicy that has a binding, a binding that has a policy, and an engine's policy that has refused
// something.
func (p *policyCheck) isInForce(ctx context.Context, policy manifest.Object, bindings []rehearse.Binding, findings []observe.Finding) (bool, error) {
	name := policy.Body.GetName()
	switch engine := product.EngineOf(policy); {
	case vap.IsPolicyOrBinding(policy) && policy.Role() == manifest.Policy:
		delete(p.coverage.Unproved, policy.ID())
		if policy.Text("spec", "paramRef", "parameterNotFoundAction") == string(admissionv1.AllowAction) && !vap.HasParameter(policy, slices.Concat(p.coverage.Objects, p.guard.Profile.Policies)) {
			p.coverage.Unproved[policy.ID()] = "its parameter is not in the input, and parameterNotFoundAction is Allow"
		}
		return p.guard.server().HasPolicy(ctx, policy.Text("spec", "policyName"))
	case vap.IsPolicyOrBinding(policy):
		return slices.ContainsFunc(bindings, func(binding rehearse.Binding) bool { return binding.Spec.PolicyName == name }), nil
	default:
		return slices.ContainsFunc(findings, func(finding observe.Finding) bool {
			return slices.ContainsFunc(finding.Violations, func(one violation.Violation) bool {
				refusing, _, _ := strings.Cut(one.Rule, "/")
				return refusing == name && engine != nil && strings.EqualFold(string(one.Source), engine.Name())
			})
		}), nil
	}
}
