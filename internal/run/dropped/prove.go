package dropped

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

const (
	// openingLabel marks the policies that exist only for a proof.
	openingLabel = "gauntlet/diagnosis"
	// mostRounds allows for drops that hide each other, as that of a name's look-up hides that of the connection.
	mostRounds = 4
)

// Retry does again what has failed, and reports whether it works within the bound.
type Retry func(ctx context.Context, bound time.Duration) (works bool, _ error)

// Prove returns the dropped connections without which a failure goes away, or none if there are no such connections. It lifts the
// policies for one connection at a time and does not delete them, since other cases on the cluster rely on them.
func (w Watch) Prove(ctx context.Context, workloads []string, bound time.Duration, retry Retry) (needed []Suspect, err error) {
	p := &proof{Watch: w, opened: map[string]*networkingv1.NetworkPolicy{}}
	defer func() { err = errors.Join(err, p.openOnly(context.WithoutCancel(ctx), nil)) }()
	suspects, took, err := p.cure(ctx, workloads, bound, retry)
	if err != nil || len(suspects) == 0 {
		return nil, err
	}
	// Each must fail again without its opening. That also rules out a workload that only needed more time.
	needed = suspects
	for _, left := range suspects {
		others := slices.DeleteFunc(slices.Clone(needed), left.isSame)
		if err := p.openOnly(ctx, others); err != nil {
			return nil, err
		}
		works, err := retry(ctx, min(2*took+leeway, 2*bound))
		if err != nil {
			return nil, err
		}
		if works {
			needed = others
		}
	}
	return needed, nil
}

// leeway is for an enforcer to learn of a policy, and for a pod to start more slowly than it did before.
const leeway = 3 * time.Second

type proof struct {
	Watch
	opened map[string]*networkingv1.NetworkPolicy
}

// cure opens more and more connections until the retry works, and returns them with the time that it took.
func (p *proof) cure(ctx context.Context, workloads []string, bound time.Duration, retry Retry) (opened []Suspect, took time.Duration, _ error) {
	for range mostRounds {
		found, err := p.suspects(ctx, workloads)
		found = slices.DeleteFunc(found, func(one Suspect) bool { return slices.ContainsFunc(opened, one.isSame) })
		if err != nil || len(found) == 0 {
			return nil, 0, err
		}
		opened = append(opened, found...)
		if err := p.openOnly(ctx, opened); err != nil {
			return nil, 0, err
		}
		began := time.Now()
		if works, err := retry(ctx, bound); works || err != nil {
			return opened, time.Since(began), err
		}
	}
	return nil, 0, nil
}

func (p *proof) openOnly(ctx context.Context, wanted []Suspect) error {
	policies := p.Client.Typed.NetworkingV1().NetworkPolicies
	stale := maps.Clone(p.opened)
	for _, one := range wanted {
		policy := one.Opening()
		name := policy.Name
		delete(stale, name)
		if p.opened[name] != nil {
			continue
		}
		policy.ObjectMeta = metav1.ObjectMeta{Namespace: policy.Namespace, GenerateName: "gauntlet-diagnosis-", Labels: map[string]string{openingLabel: "true"}}
		created, err := policies(policy.Namespace).Create(ctx, policy, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		p.opened[name] = created
	}
	for name, policy := range stale {
		if err := policies(policy.Namespace).Delete(ctx, policy.Name, metav1.DeleteOptions{}); err != nil {
			return err
		}
		delete(p.opened, name)
	}
	// No enforcer says when it has heard of a change.
	const spread = time.Second
	if len(stale)+len(wanted) > 0 {
		time.Sleep(spread)
	}
	return nil
}

// Violations returns one violation for each policy, whose message has a line for each connection.
func Violations(needed []Suspect) (found []violation.Violation) {
	for _, one := range needed {
		for _, policy := range one.Policies {
			next := one.By(policy)
			if index := slices.IndexFunc(found, func(other violation.Violation) bool { return other.Rule == policy }); index >= 0 {
				found[index].Message += "\n" + next.Message
			} else {
				found = append(found, next)
			}
		}
	}
	return found
}
