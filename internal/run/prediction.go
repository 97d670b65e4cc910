package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/rehearse"
)

// prediction judges workloads without creating them: it sends each as a dry run, and then what its controller would create.
type prediction struct {
	*workspace
	guard *guard
	// report has the findings that no step has taken yet.
	report observe.Report
	// sent are the workloads that were not refused themselves, for the evidence. Refusal is that of their pods.
	sent []deploy.Applied
}

// predicted is what became of one workload. If the server refused the workload itself, there is no finding.
type predicted struct {
	applied deploy.Applied
	finding observe.Finding
}

func (p *prediction) judge(ctx context.Context, objects []manifest.Object) error {
	p.noteNamespaces()
	controllers := &rehearse.Controllers{Server: p.guard.server(), HasPolicies: p.hasPolicies(), KeepsPod: p.guard.mayBeExempt}
	var all []*predicted
	for _, object := range objects {
		if object.Role() == manifest.Workload {
			all = append(all, &predicted{applied: deploy.Applied{Object: object}})
		}
	}
	if err := p.sendAll(ctx, controllers, all); err != nil {
		return err
	}
	if err := p.retryTemporary(ctx, controllers, all); err != nil {
		return err
	}
	for _, one := range all {
		p.record(*one)
	}
	return nil
}

// hasPolicies reports whether anything in the cluster may read more of a pod than Pod Security and SCCs do.
func (p *prediction) hasPolicies() bool {
	return p.Engines.RunsAny() || len(p.guard.Profile.Policies) > 0 || slices.ContainsFunc(p.coverage.Objects, account.IsPolicy)
}

func (p *prediction) sendAll(ctx context.Context, controllers *rehearse.Controllers, all []*predicted) error {
	counter := p.Progress.Count("judged %d of %d workloads", len(all))
	sending, ctx := errgroup.WithContext(kube.InBatch(ctx))
	sending.SetLimit(concurrentRequests)
	for _, one := range all {
		sending.Go(func() (err error) {
			defer counter.Add()
			object := one.applied.Object
			if *one, err = p.send(ctx, controllers, object); err != nil {
				return fmt.Errorf("judging %s: %w", object.ID(), err)
			}
			return nil
		})
	}
	return sending.Wait()
}

func (p *prediction) send(ctx context.Context, controllers *rehearse.Controllers, object manifest.Object) (one predicted, err error) {
	isPod := object.Body.GetKind() == "Pod"
	// A server has already checked the fields of an exported pod.
	if isPod && object.Exported {
		one.applied.Object = object
		one.finding, one.applied.Warnings, err = controllers.Judge(ctx, object, object)
		return one, err
	}
	if one.applied, err = p.deployment.Try(ctx, object); err != nil || one.applied.Refusal != "" {
		return one, err
	}
	stored := one.applied.Stored
	// With thousands of workloads, the server's copies would be most of the memory.
	one.applied.Stored = manifest.Object{}
	if !isPod {
		one.finding, _, err = controllers.Judge(ctx, object, stored)
		return one, err
	}
	pod, err := manifest.Decode[corev1.Pod](stored)
	one.finding = observe.Finding{Workload: result.Workload{Workload: object.ID(), State: result.Admitted}, Maker: object, Pod: &pod}
	return one, err
}

// retryTemporary does as a controller does after a refusal that is no violation. Admission may have yet to learn of a new priority class.
func (p *prediction) retryTemporary(ctx context.Context, controllers *rehearse.Controllers, all []*predicted) (fault error) {
	retries, cancel := context.WithTimeout(ctx, p.Timeouts.Persist)
	defer cancel()
	refused := slices.Clone(all)
	_ = timeout.Poll(retries, func(context.Context) error {
		refused = slices.DeleteFunc(refused, func(one *predicted) bool { return !p.mayBeTemporary(*one) })
		if fault = p.sendAll(ctx, controllers, refused); fault != nil || len(refused) == 0 {
			return nil //nolint:nilerr // the fault ends the retries, and is returned below
		}
		return errors.New("some are still refused")
	})
	return fault
}

func (p *prediction) mayBeTemporary(one predicted) bool {
	object := one.applied.Object
	if refusal := one.applied.Refusal; refusal != "" {
		return object.Body.GetKind() == "Pod" && len(rules.FromRefusal(refusal, p.Client.Version)) == 0
	}
	isLeftInItsCluster := object.Exported && rehearse.LacksDependency(one.finding.Reason)
	return one.finding.State == result.Stuck && !one.finding.IsDormant && !isLeftInItsCluster
}

func (p *prediction) record(one predicted) {
	if one.applied.Refusal != "" {
		p.deployment.RecordRefusal(one.applied)
		return
	}
	for _, warning := range one.applied.Warnings {
		p.report.Warnings = append(p.report.Warnings, violation.On(one.applied.Object.ID(), rules.FromWarning(warning, p.Client.Version))...)
	}
	p.report.Findings = append(p.report.Findings, one.finding)
	if len(one.finding.Violations) > 0 {
		one.applied.Refusal = one.finding.Violations[0].Message
	} else if !one.finding.IsDormant {
		one.applied.Refusal = one.finding.Reason
	}
	p.sent = append(p.sent, one.applied)
}

// take returns the findings since the last call.
func (p *prediction) take() observe.Report {
	report := p.report
	p.report = observe.Report{}
	return report
}
