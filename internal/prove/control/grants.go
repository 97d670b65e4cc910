package control

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

//go:embed user.yaml.tmpl
var userTemplate string

// probeUser is a user who may create pods in the controls' namespace.
type probeUser struct {
	Name, Namespace string
	// IsFence adds a grant for the whole cluster. OwnPolicy lets the user, and nobody else, run a pod with hostIPC.
	IsFence, OwnPolicy bool
}

// create renders a template and creates its objects. It returns those that it made, even after an error.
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

func (p *Prover) createOrdinaryUser(ctx context.Context) error {
	if _, err := create(ctx, p, userTemplate, probeUser{Name: probeName, Namespace: p.namespace}); err != nil {
		return err
	}
	ordinary, err := p.client.As(probeName)
	if err != nil {
		return err
	}
	p.ordinary = ordinary.Typed
	return p.AwaitGrants(ctx)
}

// AwaitGrants returns once PodSecurityPolicy or SCC admission has loaded every policy, role and binding written so far. Each of its caches
// fills in order, so it is enough to see that one new object of each kind, a fence, works.
func (p *Prover) AwaitGrants(ctx context.Context) error {
	if !p.profile.DependsOnGrants() {
		return nil
	}
	fence := probeUser{Name: kube.FencePrefix + rand.String(8), Namespace: p.namespace, IsFence: true, OwnPolicy: p.profile.PSP != nil}
	if !fence.OwnPolicy {
		return withObjects(ctx, p, userTemplate, fence, func(ctx context.Context) error { return p.mustBeGranted(ctx, fence.Name) })
	}
	client, err := p.client.As(fence.Name)
	if err != nil {
		return err
	}
	pod := podAt(admission.LevelBaseline)
	pod.Spec.HostIPC = true
	return withObjects(ctx, p, userTemplate, fence, func(ctx context.Context) error { return p.mustPassPSP(ctx, client.Typed, pod) })
}

// mustBeGranted checks both rights of a fence user, one from a Role and one from a ClusterRole.
func (p *Prover) mustBeGranted(ctx context.Context, fence string) error {
	for _, action := range []authorizationv1.ResourceAttributes{
		{Namespace: p.namespace, Verb: "create", Resource: "pods"},
		{Verb: "use", Group: "policy", Resource: "podsecuritypolicies", Name: fence},
	} {
		if allowed, err := p.client.Allows(ctx, authenticationv1.UserInfo{Username: fence}, action); !allowed {
			return cmp.Or(err, errors.New("a new binding is not in force"))
		}
	}
	return nil
}
