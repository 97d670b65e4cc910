package control

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

//go:embed psp-user.yaml.tmpl
var pspUserTemplate string

// pspUser is someone who may create pods in the controls' namespace.
type pspUser struct {
	Name, Namespace string
	// OwnPolicy lets the user, and nobody else, run a pod with hostIPC.
	OwnPolicy bool
}

// create returns the objects that it made, even after an error.
func (p *Prover) create(ctx context.Context, user pspUser) ([]manifest.Object, error) {
	objects, err := manifest.Render("psp user", pspUserTemplate, user)
	if err != nil {
		return nil, err
	}
	for i, object := range objects {
		if err := p.client.Objects.Create(ctx, object.Body); err != nil {
			return objects[:i], fmt.Errorf("creating %s: %w", object.ID(), err)
		}
	}
	return objects, nil
}

func (p *Prover) createOrdinaryUser(ctx context.Context) (err error) {
	if _, err := p.create(ctx, pspUser{Name: probeName, Namespace: p.namespace}); err != nil {
		return err
	}
	if p.ordinary, err = p.client.As(probeName); err != nil {
		return err
	}
	return p.AwaitGrants(ctx)
}

// AwaitGrants returns once PodSecurityPolicy admission knows of every policy, role and binding written so far.
// It reads them from caches, each of which is filled in order, so it is enough that one new object of each kind works.
func (p *Prover) AwaitGrants(ctx context.Context) (err error) {
	if p.profile.PSP == nil {
		return nil
	}
	user := pspUser{Name: "gauntlet-fence-" + rand.String(8), Namespace: p.namespace, OwnPolicy: true}
	created, err := p.create(ctx, user)
	defer func() {
		for _, object := range created {
			err = errors.Join(err, p.client.Objects.Delete(ctx, object.Body))
		}
	}()
	if err != nil {
		return err
	}
	client, err := p.client.As(user.Name)
	if err != nil {
		return err
	}
	pod := podAt(profile.LevelBaseline)
	pod.Spec.HostIPC = true
	waitCtx, cancel := timeout.Within(ctx, p.timeouts.CatchUp, "waiting for PodSecurityPolicy to learn of new grants")
	defer cancel()
	return timeout.Poll(waitCtx, func(ctx context.Context) error {
		return p.mustPassPSP(ctx, client, pod)
	})
}

// mustPassPSP accepts a refusal by Pod Security, which only sees a pod that PodSecurityPolicy has let through.
func (p *Prover) mustPassPSP(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	refusal, err := try(ctx, client, p.namespace, pod)
	byPodSecurity := func(v violation.Violation) bool { return v.Source == violation.PSA }
	if refusal != "" && !slices.ContainsFunc(violation.FromRefusal(refusal, p.client.Version), byPodSecurity) {
		return fmt.Errorf("a pod that the policy allows was refused: %s", refusal)
	}
	return err
}

func (p *Prover) pspProofs() []Proof {
	return []Proof{
		{"psp refuses a privileged pod", func(ctx context.Context) (string, error) {
			refusal, err := try(ctx, p.ordinary, p.namespace, podAt(profile.LevelPrivileged))
			isPrivileged := func(v violation.Violation) bool { return v.Source == violation.PSP && v.Rule == "privileged" }
			switch {
			case err != nil, slices.ContainsFunc(violation.FromRefusal(refusal, p.client.Version), isPrivileged):
				return refusal, err
			case refusal == "":
				return "", errAdmitted
			default:
				return "", fmt.Errorf("the pod was refused for another reason: %s", refusal)
			}
		}},
		{"psp allows an unprivileged pod", func(ctx context.Context) (string, error) {
			return "admitted", p.mustPassPSP(ctx, p.ordinary, podAt(profile.LevelBaseline))
		}},
	}
}
