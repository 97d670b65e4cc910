package run

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

func (w *workspace) noteNamespaces() {
	for _, applied := range w.deployment.Current() {
		if applied.Stored.Body != nil && applied.Object.Role() == manifest.Namespace {
			w.books.NamespaceLabels[applied.Object.Namespace()] = applied.Stored.Body.GetLabels()
		}
	}
}

// noteModelOf says that gauntlet has made an object's pod in the place of its controller.
func (w *workspace) noteModelOf(object manifest.Object) {
	if object.GroupKind().String() != "Pod" {
		w.journal.model("template:" + object.Body.GetKind())
	}
}

// gaps closes the books.
func (w *workspace) gaps() []result.Gap {
	for _, applied := range w.deployment.Applied() {
		// A step's patch makes another object of one that the case has, or of one that was there.
		if applied.IsPatched() && applied.Object.Role() != manifest.Workload && !account.IsPolicy(applied.Object) {
			if found := account.Described(applied.Object); len(found.Pods)+len(found.Unread) > 0 {
				w.books.Objects = append(w.books.Objects, applied.Object)
			}
		}
	}
	// The server's refusal of an object has failed the step that sent it, or was expected.
	refused := map[string]bool{}
	for _, applied := range w.deployment.Applied() {
		id := applied.Object.ID()
		if isRefused, isKnown := refused[id]; isRefused || !isKnown {
			refused[id] = applied.Refusal != ""
		}
	}
	return slices.DeleteFunc(w.books.Gaps(), func(gap result.Gap) bool { return refused[gap.Object] })
}
