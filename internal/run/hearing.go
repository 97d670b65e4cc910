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

// hearing makes sure that each webhook and policy of a case has had its say on each workload.
type hearing struct {
	*workspace
	guard *guard
}

// hearWebhooks asks again about this step's workloads that a webhook or an engine may not have seen: they came before it, or its
// failure would have been ignored.
func (h *hearing) hearWebhooks(ctx context.Context, findings []observe.Finding) ([]observe.Finding, error) {
	policies := slices.DeleteFunc(h.deployment.Current(), func(applied deploy.Applied) bool {
		isWebhook := applied.Object.Role() == manifest.Callout && account.IsPolicy(applied.Object)
		return applied.Stored.Body == nil || !isWebhook && (applied.IsUntouched || product.EngineOf(applied.Object) == nil || !h.books.Enforced[applied.Object.ID()])
	})
	for _, policy := range policies {
		h.books.Enforced[policy.Object.ID()] = true
	}
	isLost := slices.ContainsFunc(findings, func(finding observe.Finding) bool { return finding.State == result.Stuck })
	ctx, cancel := timeout.Within(ctx, h.webhookBound(), "waiting for it")
	defer cancel()
	var completed []observe.Finding
	for _, finding := range findings {
		if len(policies) == 0 || finding.IsUntouched || isStopped(finding) || finding.Maker.Body == nil {
			completed = append(completed, finding)
			continue
		}
		unheard, lenient := h.unheardBy(policies, finding.Maker)
		var refused []observe.Finding
		err := errors.New("a workload of the case is stuck, so it was not waited for")
		if len(unheard) > 0 && !isLost {
			refused, err = h.guard.stage().Hear(ctx, finding.Maker, lenient)
			h.noteModelOf(finding.Maker)
		}
		for i := 0; err != nil && i < len(unheard); i++ {
			h.books.Doubts[unheard[i]] = err.Error()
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
	return completed, nil
}

// unheardBy returns the IDs of the policies that may not have seen a new workload, and the names of those of their webhooks whose failure is ignored.
func (h *hearing) unheardBy(policies []deploy.Applied, object manifest.Object) (ids, lenient []string) {
	for _, workload := range h.books.Workloads([]manifest.Object{object}) {
		for _, policy := range policies {
			isUnheard := !policy.IsUntouched && h.books.Applies(policy.Stored, workload)
			for _, webhook := range account.Webhooks(policy.Stored) {
				if webhook.FailurePolicy != nil && *webhook.FailurePolicy == admissionv1.Ignore && h.books.IsCalled(webhook, workload) {
					isUnheard = true
					lenient = append(lenient, webhook.Name)
				}
			}
			if isUnheard {
				ids = append(ids, policy.Object.ID())
			}
		}
	}
	return ids, lenient
}

// hearPolicies gets from the server's own policies all their refusals and warnings, and enters those that are in force in the books.
func (h *hearing) hearPolicies(ctx context.Context, report *observe.Report) error {
	stage := h.guard.stage()
	bindings, err := stage.Bindings(ctx)
	if err != nil {
		return err
	}
	warnings, err := stage.Warnings(ctx, report.Findings, bindings)
	if err != nil {
		return err
	}
	report.Warnings = append(report.Warnings, warnings...)
	if err := stage.AddRefusingPolicies(ctx, report.Findings, bindings); err != nil {
		return err
	}
	for _, applied := range h.deployment.Current() {
		if applied.Stored.Body == nil || !account.IsPolicy(applied.Object) {
			continue
		}
		isInForce, err := h.isInForce(ctx, applied.Stored, bindings, report.Findings)
		if err != nil {
			return err
		}
		h.books.Enforced[applied.Object.ID()] = h.books.Enforced[applied.Object.ID()] || isInForce
	}
	return nil
}

// isInForce is true of a policy of the server's that is paired, and of an engine's that has refused something.
func (h *hearing) isInForce(ctx context.Context, policy manifest.Object, bindings []rehearse.Binding, findings []observe.Finding) (bool, error) {
	name := policy.Body.GetName()
	switch {
	case vap.IsPolicyOrBinding(policy) && policy.Role() == manifest.Policy:
		delete(h.books.Doubts, policy.ID())
		if policy.Text("spec", "paramRef", "parameterNotFoundAction") == string(admissionv1.AllowAction) && !vap.HasParameter(policy, slices.Concat(h.books.Objects, h.guard.Profile.Policies)) {
			h.books.Doubts[policy.ID()] = "its parameter is not in the input, and parameterNotFoundAction is Allow"
		}
		return h.guard.stage().HasPolicy(ctx, policy.Text("spec", "policyName"))
	case vap.IsPolicyOrBinding(policy):
		return slices.ContainsFunc(bindings, func(binding rehearse.Binding) bool { return binding.Spec.PolicyName == name }), nil
	default:
		return slices.ContainsFunc(findings, func(finding observe.Finding) bool {
			return slices.ContainsFunc(finding.Violations, func(one violation.Violation) bool {
				refusing, _, _ := strings.Cut(one.Rule, "/")
				return refusing == name && product.EngineOf(policy) != nil && strings.EqualFold(string(one.Source), product.EngineOf(policy).Name())
			})
		}), nil
	}
}
