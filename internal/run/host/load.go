package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/product/launch"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
)

type badPolicy struct{ error }

// IsBadPolicy reports whether the error is about a policy that does not compile, or that the cluster refuses.
func IsBadPolicy(err error) bool {
	_, isBad := errors.AsType[badPolicy](err)
	return isBad
}

// BadPolicy returns the error for a policy, with the words of whatever refused it.
func BadPolicy(policy manifest.Object, words string) error {
	return badPolicy{fmt.Errorf("%s: %s/%s cannot be loaded, so mend it or leave it out: %s", policy.Origin, policy.Body.GetKind(), policy.Body.GetName(), words)}
}

// FirstRefused returns the error for the first of the applied objects that the server refused, or nil.
func FirstRefused(applied []deploy.Applied) error {
	for _, one := range applied {
		if one.Refusal != "" {
			return BadPolicy(one.Object, one.Refusal)
		}
	}
	return nil
}

// WhyUnenforceable says why Load leaves an engine's object out, or returns "". among are the objects that come with it.
func (h *Host) WhyUnenforceable(object manifest.Object, among []manifest.Object) string {
	return product.WhyUnenforceable(object, slices.Concat(h.given, among))
}

// Load creates those of the objects that a running engine reads and can put in force, and proves that it has done so.
// Their namespaces must exist.
func (h *Host) Load(ctx context.Context, deployment *deploy.Deployment, objects []manifest.Object) ([]result.Control, error) {
	if !h.RunsAny() {
		return nil, nil
	}
	h.given = append(h.given, objects...)
	ctx, cancel := timeout.Within(ctx, h.Timeouts.Apply, "loading the policies")
	defer cancel()

	var proofs []proof.Proof
	for _, engine := range h.running {
		var own []manifest.Object
		for _, object := range objects {
			if engine.Reads(object) && engine.IsInput(object) && engine.CannotRun(object, h.given) == "" {
				own = append(own, engine.Audible(object))
			}
		}
		if len(own) > 0 {
			proofs = append(proofs, h.loadingProof(engine, func(ctx context.Context) error { return h.create(ctx, engine, deployment, own) }))
		}
	}
	controls, err := proof.Run(ctx, proofs)
	if bad, isBad := errors.AsType[badPolicy](err); isBad {
		err = bad
	}
	return controls, err
}

// Reload proves that the engines have taken in a step's changes. current are the case's objects as the server has them now.
func (h *Host) Reload(ctx context.Context, current []manifest.Object) ([]result.Control, error) {
	ctx, cancel := timeout.Within(ctx, h.Timeouts.Control, "loading the policies")
	defer cancel()

	var proofs []proof.Proof
	for _, engine := range h.running {
		own := slices.DeleteFunc(slices.Clone(current), func(object manifest.Object) bool { return !engine.Reads(object) })
		proofs = append(proofs, h.loadingProof(engine, func(ctx context.Context) error { return h.awaitLoaded(ctx, engine, own) }))
	}
	return proof.Run(ctx, proofs)
}

func (h *Host) loadingProof(engine product.Hosted, load func(context.Context) error) proof.Proof {
	return proof.Proof{Name: engine.Name() + " has loaded every policy", Prove: func(ctx context.Context) (string, error) {
		if err := load(ctx); err != nil {
			return "", err
		}
		return fmt.Sprintf("%s %s says so, and answers the API server", engine.Name(), engine.Program().Version), h.awaitFences(ctx, engine)
	}}
}

// create sends the objects in two stages, since the kinds of the second exist only once the engine has loaded the first.
func (h *Host) create(ctx context.Context, engine product.Hosted, deployment *deploy.Deployment, objects []manifest.Object) error {
	first := slices.DeleteFunc(slices.Clone(objects), product.IsDefinedByEngine)
	second := slices.DeleteFunc(objects, func(object manifest.Object) bool { return !product.IsDefinedByEngine(object) })
	for _, stage := range [][]manifest.Object{first, second} {
		h.awaitKinds(ctx, stage)
		start := len(deployment.Applied())
		err := deployment.Prerequisites(ctx, stage)
		applied := deployment.Applied()[start:]
		if err = cmp.Or(err, FirstRefused(applied)); err != nil {
			return err
		}
		var stored []manifest.Object
		for _, one := range applied {
			stored = append(stored, one.Stored)
		}
		if err := h.awaitLoaded(ctx, engine, stored); err != nil {
			return err
		}
		h.loaded = append(h.loaded, stored...)
	}
	return nil
}

// awaitKinds waits for the kinds that an engine defines. If one does not come, the server refuses its objects and says why.
func (h *Host) awaitKinds(ctx context.Context, objects []manifest.Object) {
	ctx, cancel := context.WithTimeout(ctx, h.Timeouts.Control)
	defer cancel()

	isAwaited := map[schema.GroupKind]bool{}
	for _, object := range objects {
		if product.IsDefinedByEngine(object) && !isAwaited[object.GroupKind()] {
			isAwaited[object.GroupKind()] = true
			_ = timeout.Poll(ctx, func(ctx context.Context) error {
				mapping, err := h.Client.Objects.RESTMapper().RESTMapping(object.GroupKind(), object.Body.GroupVersionKind().Version)
				if err != nil || h.IsKept() {
					return err
				}
				return h.Client.Backdate(ctx, mapping.Resource.GroupResource().String())
			})
		}
	}
}

func (h *Host) awaitLoaded(ctx context.Context, engine product.Hosted, stored []manifest.Object) error {
	for _, object := range stored {
		object.Body = object.Body.DeepCopy()
		err := timeout.Poll(ctx, func(ctx context.Context) error {
			if err := h.Client.Objects.Get(ctx, client.ObjectKeyFromObject(object.Body), object.Body); err != nil {
				return err
			}
			err := engine.Loaded(object)
			if broken, isBroken := errors.AsType[launch.Broken](err); isBroken {
				return timeout.Final(BadPolicy(object, broken.Error()))
			} else if err != nil {
				return fmt.Errorf("%s: %w", object.ID(), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitFences creates the engine's fences, and returns once each has an effect. A kept cluster has passed its fences before.
func (h *Host) awaitFences(ctx context.Context, engine product.Hosted) (err error) {
	name := kube.FencePrefix + rand.String(8)
	var fences []manifest.Object
	if !h.IsKept() {
		fences, err = engine.Fences(name, slices.DeleteFunc(slices.Clone(h.loaded), func(object manifest.Object) bool { return !engine.Reads(object) }))
	}
	for i := 0; err == nil && i < len(fences); i++ {
		err = h.Client.Objects.Create(ctx, fences[i].Body)
	}
	if err == nil && h.relay == nil {
		if h.relay, err = newRelay(ctx); err == nil {
			h.stops = append(h.stops, h.relay.server.Close)
		}
	}
	if err != nil {
		return err
	}
	probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "gauntlet-probe", Labels: map[string]string{launch.FenceLabel: name}}, Data: map[string]string{"probe": ""}}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		// An engine may register more webhooks as it loads the policies.
		if err := h.relay.mirror(ctx, h.Client, h.running, h.loaded); err != nil {
			return err
		}
		heard, err := h.relay.hear(ctx, func(ctx context.Context) error {
			_, err := h.Client.Typed.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
		if !heard.IsComplete {
			return errors.Join(errors.New("the API server does not ask the engines"), err)
		}
		for _, fence := range fences {
			if !heard.mentions(fence.Body.GetName()) {
				return fmt.Errorf("a new %s has no effect", fence.Body.GetKind())
			}
		}
		return nil
	})
}
