package run

import (
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
)

// workspace is the state that all stages of a case share.
type workspace struct {
	Site
	// followsPods is set if the case needs running pods, and the cluster has a node.
	followsPods bool
	deployment  *deploy.Deployment
	// coverage records which objects the case has, and which of them were judged or enforced.
	coverage *account.Coverage
	journal  *journal
}

// noteNamespaces records the labels of the case's namespaces, since policies select by them.
func (w *workspace) noteNamespaces() {
	for _, applied := range w.deployment.Current() {
		if applied.Stored.Body != nil && applied.Object.Role() == manifest.Namespace {
			w.coverage.NamespaceLabels[applied.Object.Namespace()] = applied.Stored.Body.GetLabels()
		}
	}
}

// noteRehearsed records in the result that gauntlet built an object's pod from its template, in place of its controller.
func (w *workspace) noteRehearsed(object manifest.Object) {
	if object.GroupKind().String() != "Pod" {
		w.journal.addModelled("template:" + object.Body.GetKind())
	}
}

// gaps returns the case's objects that may make or refuse a pod, and were not judged or enforced.
func (w *workspace) gaps() []result.Gap {
	for _, applied := range w.deployment.Applied() {
		// A patch can add a pod template to an object, which then has to be judged too.
		if applied.IsPatched() && applied.Object.Role() != manifest.Workload && !account.IsPolicy(applied.Object) {
			if found := account.Described(applied.Object); len(found.Pods)+len(found.Unread) > 0 {
				w.coverage.Objects = append(w.coverage.Objects, applied.Object)
			}
		}
	}
	// An object that was always refused is no gap: the refusal either failed its step or was expected.
	refused := map[string]bool{}
	for _, applied := range w.deployment.Applied() {
		id := applied.Object.ID()
		if isRefused, isKnown := refused[id]; isRefused || !isKnown {
			refused[id] = applied.Refusal != ""
		}
	}
	return slices.DeleteFunc(w.coverage.Gaps(), func(gap result.Gap) bool { return refused[gap.Object] })
}

// webhookBound is how long to wait for a webhook. It is short in a case that checks only admission, where the webhook's pods get no images.
func (w *workspace) webhookBound() time.Duration {
	if w.followsPods {
		return w.Timeouts.Control
	}
	return w.Timeouts.CatchUp
}

// applyBound allows Timeouts.Apply for each thousand objects.
func (w *workspace) applyBound(objects int) time.Duration {
	return w.Timeouts.Apply * time.Duration(1+objects/1000)
}
