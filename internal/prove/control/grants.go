package control

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

//go:embed user.yaml.tmpl
var userTemplate string

// user is someone who may create pods in the controls' namespace.
type user struct {
	Name, Namespace string
	// IsFence adds a grant for the whole cluster. OwnPolicy lets the user, and nobody else, run a pod with hostIPC.
	IsFence, OwnPolicy bool
}

// create returns the objects that it made, even after an error.
func create[T any](ctx context.Context, p *Prover, template string, values T) ([]manifest.Object, error) {
	objects, err := manifest.Render("control", template, values)
	if err != nil {
		return nil, err
	}
	for i, object := range objects {
		p.client.Mark(object.Body.GetKind(), object.Body)
		if err := p.client.Objects.Create(ctx, object.Body); err != nil {
			if kube.IsRefusal(err) {
				err = fmt.Errorf("%w; a policy must leave alone the objects whose names start with gauntlet-", err)
			}
			return objects[:i], fmt.Errorf("creating %s: %w", object.ID(), err)
		}
	}
	return objects, nil
}

// withObjects keeps a template's objects in the cluster until the check shows that they are in force.
func withObjects[T any](ctx context.Context, p *Prover, template string, values T, check func(context.Context) error) (err error) {
	created, err := create(ctx, p, template, values)
	if err == nil {
		waitCtx, cancel := timeout.Within(ctx, p.timeouts.CatchUp, "waiting for admission to learn of new objects")
		defer cancel()
		err = timeout.Poll(waitCtx, check)
	}
	for _, object := range created {
		err = errors.Join(err, p.client.Objects.Delete(ctx, object.Body))
	}
	return err
}

func (p *Prover) createOrdinaryUser(ctx context.Context) (err error) {
	if _, err := create(ctx, p, userTemplate, user{Name: probeName, Namespace: p.namespace}); err != nil {
		return err
	}
	if p.ordinary, err = p.client.As(probeName); err != nil {
		return err
	}
	return p.AwaitGrants(ctx)
}

// AwaitGrants returns once an admission that depends on who asks knows of every policy, role and binding written so far.
// It reads them from caches, each of which is filled in order, so it is enough that one new object of each kind works.
func (p *Prover) AwaitGrants(ctx context.Context) error {
	if !p.profile.DependsOnGrants() {
		return nil
	}
	fence := user{Name: kube.FencePrefix + rand.String(8), Namespace: p.namespace, IsFence: true, OwnPolicy: p.profile.PSP != nil}
	if !fence.OwnPolicy {
		return withObjects(ctx, p, userTemplate, fence, func(ctx context.Context) error { return p.mustBeGranted(ctx, fence.Name) })
	}
	client, err := p.client.As(fence.Name)
	if err != nil {
		return err
	}
	pod := podAt(admission.LevelBaseline)
	pod.Spec.HostIPC = true
	return withObjects(ctx, p, userTemplate, fence, func(ctx context.Context) error { return p.mustPassPSP(ctx, client, pod) })
}
