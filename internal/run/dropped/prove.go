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

// Retry does again what has failed, and returns the failures that do not go away within the bound.
type Retry func(ctx context.Context, failures []string, bound time.Duration) (remaining []string, _ error)

// Proof is what the dropped connections have to do with some failures.
type Proof struct {
	// Opened are the connections that were let through, and Needed those without which a failure came back.
	Opened, Needed []Suspect
	// Cured are the failures that went away, and Relapsed those of them that came back. Only these are caused by a policy.
	Cured, Relapsed []string
}

// Prove finds the failures that are caused by the workloads' dropped connections. It lifts the policies for one connection at a time and
// does not delete them, since other cases on the cluster rely on them.
func (w Watch) Prove(ctx context.Context, workloads, failures []string, bound time.Duration, retry Retry) (found Proof, err error) {
	p := &proof{Watch: w, opened: map[string]*networkingv1.NetworkPolicy{}}
	defer func() { err = errors.Join(err, p.openOnly(context.WithoutCancel(ctx), nil)) }()
	found, took, err := p.cure(ctx, workloads, failures, bound, retry)
	if err != nil || len(found.Cured) == 0 {
		return found, err
	}
	// Each must fail again without its opening. That also rules out a workload that only needed more time.
	found.Needed = found.Opened
	for _, left := range found.Opened {
		others := slices.DeleteFunc(slices.Clone(found.Needed), left.isSame)
		if err := p.openOnly(ctx, others); err != nil {
			return Proof{}, err
		}
		relapsed, err := retry(ctx, found.Cured, min(2*took+leeway, 2*bound))
		if err != nil {
			return Proof{}, err
		}
		if len(relapsed) == 0 {
			found.Needed = others
		}
		found.Relapsed = append(found.Relapsed, relapsed...)
	}
	return found, nil
}

// leeway is for an enforcer to learn of a policy, and for a pod to start more slowly than it did before.
const leeway = 3 * time.Second

type proof struct {
	Watch
	opened map[string]*networkingv1.NetworkPolicy
}

// cure opens more and more connections until no failure is left. It also returns the longest time that a cure took.
func (p *proof) cure(ctx context.Context, workloads, failures []string, bound time.Duration, retry Retry) (found Proof, took time.Duration, _ error) {
	for round := 0; round < mostRounds && len(failures) > 0; round++ {
		more, err := p.suspects(ctx, workloads)
		more = slices.DeleteFunc(more, func(one Suspect) bool { return slices.ContainsFunc(found.Opened, one.isSame) })
		if err != nil || len(more) == 0 {
			return found, took, err
		}
		found.Opened = append(found.Opened, more...)
		if err := p.openOnly(ctx, found.Opened); err != nil {
			return Proof{}, 0, err
		}
		began := time.Now()
		remaining, err := retry(ctx, failures, bound)
		if err != nil {
			return Proof{}, 0, err
		}
		if len(remaining) < len(failures) {
			took = max(took, time.Since(began))
		}
		found.Cured = append(found.Cured, slices.DeleteFunc(slices.Clone(failures), func(one string) bool { return slices.Contains(remaining, one) })...)
		failures = remaining
	}
	return found, took, nil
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
