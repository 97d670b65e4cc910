package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
)

// clockInterval is how often a wait checks the conditions that depend on time alone.
const clockInterval = 100 * time.Millisecond

// pausePerWork is how many times longer a wait pauses than its last check took.
const pausePerWork = 20

// Query says what to wait for.
type Query struct {
	Applied []deploy.Applied
	// Ready follows pods onto their nodes. Otherwise the wait ends at admission.
	Ready bool
	// SkipStability counts pods as ready as soon as their status says so, without watching whether they stay up.
	SkipStability bool
	// Complete makes a bare pod ready only once it has succeeded.
	Complete bool
	Scope    Scope
	// Awaited are workloads that must have a finding, although the case may not have deployed them itself.
	// An empty name stands for any workload.
	Awaited []string
	// ExpectAddition gives an operator time to add a workload, which it may or may not do.
	ExpectAddition bool
	// Explain, if set, replaces the violations found in the output of a container that failed.
	Explain func(context.Context, Failure) ([]violation.Violation, error)
	// RunningOn, if set, has a node confirm what the status of a ready pod says. A busy kubelet reports an exit seconds late.
	RunningOn func(ctx context.Context, node string) (Running, error)
	// Stable, if set, carries from step to step how long pods have stayed up.
	Stable Stable
	// IsLaterStep is set after a case's first step.
	IsLaterStep bool
	// Superseded, if set, reports whether an object no longer counts, whatever the watches still show.
	Superseded func(types.UID) bool
	Timeouts   timeout.Config
}

// Running reports whether a container was running when its node was asked.
type Running func(*corev1.Pod, corev1.ContainerStatus) bool

// Failure is one run of a container that failed.
type Failure struct {
	Pod                    *corev1.Pod
	Container, ContainerID string
	// Output is the end of its log, and its termination message. Violations are those found in it.
	Output     string
	Violations []violation.Violation
}

// wait is one call of Await.
type wait struct {
	*Watcher
	Query
	trackers  []*tracker
	deployed  map[types.UID]bool
	logs      map[string]string
	explained map[string][]violation.Violation
	// running has the nodes' answers, which several workloads can share.
	running map[string]nodeAnswer
	// fault is the error of Explain or RunningOn, which ends the wait.
	fault error
	began time.Time
}

// Await returns as soon as every workload has got as far as the query asks, or is blocked or stuck.
func (w *Watcher) Await(ctx context.Context, query Query) (Report, error) {
	query.Timeouts = query.Timeouts.WithDefaults()
	if query.Stable == nil {
		query.Stable = Stable{}
	}
	waiting := &wait{
		Watcher: w, Query: query, began: time.Now(),
		deployed: map[types.UID]bool{}, logs: map[string]string{}, explained: map[string][]violation.Violation{},
		running: map[string]nodeAnswer{},
	}
	var report Report
	for _, applied := range query.Applied {
		if applied.Stored.Body != nil {
			waiting.deployed[applied.Stored.Body.GetUID()] = true
		}
		if applied.Refusal != "" || applied.Object.Role() == manifest.Workload {
			waiting.trackers = append(waiting.trackers, waiting.newTracker(applied))
		}
		for _, warning := range applied.Warnings {
			report.Warnings = append(report.Warnings, violation.On(applied.Object.ID(), rules.FromWarning(warning, w.client.Version))...)
		}
	}
	if err := waiting.settle(ctx); err != nil {
		return Report{}, err
	}
	for _, t := range waiting.trackers {
		if t.State == "" {
			report.TimedOut = true
			t.State = result.Stuck
			t.Reason = fmt.Sprintf("still waiting for its pods after %s: %s", query.Timeouts.Settle, t.Reason)
			t.Violations = violation.On(t.Workload.Workload, t.failing)
		}
		if !t.isIdleAddition() {
			report.Findings = append(report.Findings, t.Finding)
		}
	}
	return report, nil
}

// ignored reports whether an object does not count as part of a workload. A pod that the case created itself is one: a controller may adopt
// it, which does not show that the controller's own template is admitted.
func (w *wait) ignored(uid types.UID) bool {
	return w.deployed[uid] || w.Superseded != nil && w.Superseded(uid)
}

// settle returns when every workload has a state, or the time is up.
func (w *wait) settle(ctx context.Context) error {
	deadline := time.NewTimer(w.Timeouts.Settle)
	clock := time.NewTicker(clockInterval)
	defer deadline.Stop()
	defer clock.Stop()
	isExtended := false
	for {
		changed := w.nextChange()
		began := time.Now()
		w.trackAdded()
		for _, t := range w.trackers {
			w.update(ctx, t)
		}
		if w.fault != nil || w.isDecided() {
			return w.fault
		}
		// On a busy cluster something has always changed, and checking without a pause would take a core from the control plane.
		pause := time.After(min(pausePerWork*time.Since(began), clockInterval))
		select {
		case <-changed:
			select {
			case <-pause:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		case <-clock.C:
		case <-deadline.C:
			if left := w.leftAfterPulls(); left > 0 {
				deadline.Reset(left)
				continue
			}
			// Pods that became ready before the deadline still get the time to show that they stay up.
			left := time.Until(w.lastStableAt())
			if isExtended || left < 0 {
				return w.registryFault()
			}
			isExtended = true
			deadline.Reset(left + w.Timeouts.CatchUp)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// isDecided reports whether the wait can end. Once a workload is stuck the case has failed, so it does not wait for the others' pods to
// run.
func (w *wait) isDecided() bool {
	if w.Ready && slices.ContainsFunc(w.trackers, func(t *tracker) bool { return t.State == result.Stuck && !t.IsDormant }) {
		for _, t := range w.trackers {
			if t.State == "" && t.Pod != nil {
				t.State = result.Admitted
			}
		}
	} else if slices.ContainsFunc(w.Awaited, w.isAbsent) || w.lacksAddition() && time.Since(w.began) < w.Timeouts.Operator {
		return false
	}
	return !slices.ContainsFunc(w.trackers, func(t *tracker) bool { return t.State == "" })
}

func (w *wait) lacksAddition() bool {
	return w.ExpectAddition && !slices.ContainsFunc(w.trackers, func(t *tracker) bool {
		return t.IsAdded && !w.Scope.earlier[t.uid] && !t.isIdleAddition()
	})
}

func (w *wait) isAbsent(id string) bool {
	return !slices.ContainsFunc(w.trackers, func(t *tracker) bool { return !t.isIdleAddition() && (id == "" || t.Workload.Workload == id) })
}

// trackAdded follows the workloads that others have added, for as long as they exist.
func (w *wait) trackAdded() {
	present := map[types.UID]bool{}
	for _, workload := range w.added(w.Scope) {
		uid := workload.GetUID()
		// A CronJob of the case's own is judged by the one Job that was fired.
		owner := metav1.GetControllerOfNoCopy(workload)
		present[uid] = !w.ignored(uid) && (owner == nil || owner.Kind != "CronJob" || !w.ignored(owner.UID))
		if present[uid] && !slices.ContainsFunc(w.trackers, func(t *tracker) bool { return t.uid == uid }) {
			t := &tracker{kind: kindOf(workload), uid: uid, earlier: w.IsLaterStep, seen: map[types.UID]bool{}}
			t.Finding = Finding{Maker: objectOf(workload), IsAdded: true, IsUntouched: w.Scope.earlier[uid]}
			t.Workload.Workload = topOwnerID(workload)
			w.trackers = append(w.trackers, t)
		}
	}
	w.trackers = slices.DeleteFunc(w.trackers, func(t *tracker) bool { return t.IsAdded && !present[t.uid] && t.State != result.Blocked })
}

// isIdleAddition reports whether this is a workload that an operator keeps without pods, as it is free to.
func (t *tracker) isIdleAddition() bool {
	return t.IsAdded && t.IsDormant
}
