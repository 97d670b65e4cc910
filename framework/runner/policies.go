package runner

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/enforce"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/rehearse"
)

// withhold keeps back the policies that cannot be created until their engine runs.
func (r *caseRun) withhold(objects []manifest.Object) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		if product.IsDefinedByEngine(object) {
			r.withheld = append(r.withheld, object)
		}
		return product.IsDefinedByEngine(object)
	})
}

// enforcePolicies creates the policies that were withheld, and waits until their engines have loaded all of this step's.
func (r *caseRun) enforcePolicies(ctx context.Context) error {
	withheld := r.withheld
	r.withheld = nil
	for _, engine := range product.Engines() {
		provable, isProvable := engine.(product.Provable)
		own := slices.DeleteFunc(slices.Clone(withheld), func(object manifest.Object) bool { return !engine.Reads(object) })
		if !isProvable || len(own)+len(r.changedPolicies(engine)) == 0 {
			continue
		}
		if err := r.enforceWith(ctx, provable, own); err != nil {
			return err
		}
	}
	return nil
}

func (r *caseRun) changedPolicies(engine product.Engine) []deploy.Applied {
	return slices.DeleteFunc(r.deployment.Current(), func(applied deploy.Applied) bool {
		return applied.IsUntouched || applied.Stored.Body == nil || !engine.Reads(applied.Object) || !engine.IsPolicy(applied.Object)
	})
}

func (r *caseRun) enforceWith(ctx context.Context, engine product.Provable, withheld []manifest.Object) error {
	running, doubt := r.awaitEngine(ctx, engine)
	ctx, cancel := timeout.Within(ctx, r.options.Timeouts.Apply, "creating the policies")
	defer cancel()
	loading, stop := timeout.Within(ctx, r.options.Timeouts.Control, "waiting for "+engine.Name())
	defer stop()
	var served []manifest.Object
	for _, policy := range withheld {
		if doubt == nil {
			_ = enforce.AwaitKind(loading, r.Client, policy) // if it does not come, the server refuses the policy and says why
		} else if r.books.Doubts[policy.ID()] = doubt.Error(); enforce.Serves(ctx, r.Client, policy) != nil {
			continue
		}
		served = append(served, policy)
	}
	if err := r.deployment.Prerequisites(ctx, served); err != nil {
		return err
	}
	for _, applied := range r.changedPolicies(engine) {
		fault := doubt
		if fault == nil {
			fault = running.AwaitLoaded(loading, applied.Stored)
		}
		id := applied.Object.ID()
		delete(r.books.Doubts, id)
		if r.books.Enforced[id] = fault == nil; fault != nil {
			r.books.Doubts[id] = fault.Error()
		}
	}
	return context.Cause(ctx)
}

// awaitEngine does not wait for an engine whose own pods are stopped.
func (r *caseRun) awaitEngine(ctx context.Context, engine product.Provable) (enforce.Running, error) {
	running, err := enforce.Find(ctx, r.Client, engine)
	if err != nil {
		return running, err
	}
	query := observe.Query{Ready: r.followsPods(), Briefly: true, Superseded: r.deployment.Superseded, Timeouts: r.options.Timeouts}
	query.Applied = slices.DeleteFunc(r.deployment.Current(), func(applied deploy.Applied) bool {
		return applied.IsUntouched || applied.Object.Role() != manifest.Workload || applied.Object.Namespace() != running.Namespace()
	})
	report, err := r.current.watcher.Await(ctx, query)
	if err == nil && slices.ContainsFunc(report.Findings, isStopped) {
		err = errors.New(engine.Name() + "'s own pods do not run")
	}
	if err != nil {
		return running, err
	}
	ctx, cancel := timeout.Within(ctx, r.webhookBound(), "waiting for "+engine.Name())
	defer cancel()
	return running, running.AwaitAnswer(ctx)
}

func isStopped(finding observe.Finding) bool {
	return finding.State == result.Blocked || finding.State == result.Stuck && !finding.IsDormant
}

// webhookBound is short in a case that is about admission alone, where the pods that would answer get no images.
func (r *caseRun) webhookBound() time.Duration {
	if r.followsPods() {
		return r.options.Timeouts.Control
	}
	return r.options.Timeouts.CatchUp
}

// hearWebhooks asks again about this step's workloads that a webhook or an engine may not have seen: they came before it, or its
// failure would have been ignored.
func (r *caseRun) hearWebhooks(ctx context.Context, findings []observe.Finding, _ completion) ([]observe.Finding, error) {
	policies := slices.DeleteFunc(r.deployment.Current(), func(applied deploy.Applied) bool {
		isWebhook := applied.Object.Role() == manifest.Callout && account.IsPolicy(applied.Object)
		return applied.Stored.Body == nil || !isWebhook && (applied.IsUntouched || product.EngineOf(applied.Object) == nil || !r.books.Enforced[applied.Object.ID()])
	})
	for _, policy := range policies {
		r.books.Enforced[policy.Object.ID()] = true
	}
	isLost := slices.ContainsFunc(findings, func(finding observe.Finding) bool { return finding.State == result.Stuck })
	ctx, cancel := timeout.Within(ctx, r.webhookBound(), "waiting for it")
	defer cancel()
	var completed []observe.Finding
	for _, finding := range findings {
		if len(policies) == 0 || finding.IsUntouched || isStopped(finding) || finding.Maker.Body == nil {
			completed = append(completed, finding)
			continue
		}
		unheard, lenient := r.unheardBy(policies, finding.Maker)
		var refused []observe.Finding
		err := errors.New("a workload of the case is stuck, so it was not waited for")
		if len(unheard) > 0 && !isLost {
			refused, err = r.stage().Hear(ctx, finding.Maker, lenient)
			r.noteModelOf(finding.Maker)
		}
		for i := 0; err != nil && i < len(unheard); i++ {
			r.books.Doubts[unheard[i]] = err.Error()
		}
		for i := range refused {
			refused[i].Workload.Workload = finding.Workload.Workload
			refused[i].Violations = violation.On(finding.Workload.Workload, refused[i].Violations)
		}
		if completed = append(completed, refused...); len(refused) == 0 {
			completed = append(completed, finding)
		}
	}
	return completed, nil
}

// unheardBy returns the IDs of the policies that may not have seen a new workload, and the names of those of their webhooks whose failure is ignored.
func (r *caseRun) unheardBy(policies []deploy.Applied, object manifest.Object) (ids, lenient []string) {
	for _, workload := range r.books.Workloads([]manifest.Object{object}) {
		for _, policy := range policies {
			isUnheard := !policy.IsUntouched && r.books.Applies(policy.Stored, workload)
			for _, webhook := range account.Webhooks(policy.Stored) {
				if webhook.FailurePolicy != nil && *webhook.FailurePolicy == admissionv1.Ignore && r.books.IsCalled(webhook, workload) {
					isUnheard, lenient = true, append(lenient, webhook.Name)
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
func (r *caseRun) hearPolicies(ctx context.Context, report *observe.Report) error {
	stage := r.stage()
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
	for _, applied := range r.deployment.Current() {
		if applied.Stored.Body == nil || !account.IsPolicy(applied.Object) {
			continue
		}
		isInForce, err := r.isInForce(ctx, applied.Stored, bindings, report.Findings)
		if err != nil {
			return err
		}
		r.books.Enforced[applied.Object.ID()] = r.books.Enforced[applied.Object.ID()] || isInForce
	}
	return nil
}

// isInForce is true of a policy of the server's that is paired, and of an engine's that has refused something.
func (r *caseRun) isInForce(ctx context.Context, policy manifest.Object, bindings []rehearse.Binding, findings []observe.Finding) (bool, error) {
	name := policy.Body.GetName()
	switch {
	case vap.IsPolicyOrBinding(policy) && policy.Role() == manifest.Policy:
		delete(r.books.Doubts, policy.ID())
		if policy.Text("spec", "paramRef", "parameterNotFoundAction") == string(admissionv1.AllowAction) && !vap.HasParameter(policy, slices.Concat(r.books.Objects, r.current.profile.Policies)) {
			r.books.Doubts[policy.ID()] = "its parameter is not in the input, and parameterNotFoundAction is Allow"
		}
		return r.stage().HasPolicy(ctx, policy.Text("spec", "policyName"))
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
