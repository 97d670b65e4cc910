package rehearse

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// Requests returns a function for each request that a finding stands for: its object, what a controller would create for that, and its pods.
// Each sends its request as a dry run.
func (s Server) Requests(finding observe.Finding) (requests []func(context.Context) error) {
	create := func(object manifest.Object) func(context.Context) error {
		return func(ctx context.Context) error {
			return s.Client.Objects.Create(ctx, object.Body.DeepCopy(), client.DryRunAll)
		}
	}
	object := finding.Maker
	isPod := object.GroupKind().String() == "Pod"
	switch {
	case finding.Resend != nil && isPod:
		return append(requests, finding.Resend)
	case finding.Resend != nil:
		requests = append(requests, finding.Resend)
	case !isPod:
		requests = append(requests, create(object))
	}
	if owner, hasOwner := podtemplate.IntermediateOwner(object); hasOwner {
		requests = append(requests, create(owner))
	}
	for _, pod := range podsOf(finding) {
		requests = append(requests, func(ctx context.Context) error {
			_, err := s.ask(ctx, pod)
			return err
		})
	}
	return requests
}
