package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/proof"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
)

func (p *Prover) podSecurityProofs() []proof.Proof {
	settings := p.profile.PodSecurity
	level := settings.Enforce.Level
	refuses := proof.Proof{Name: "psa refuses a pod below " + string(level), Prove: func(ctx context.Context) (string, error) {
		return p.mustEnforce(ctx, p.namespace, settings.Enforce)
	}}
	if level == admission.LevelPrivileged {
		refuses = proof.Proof{Name: "psa refuses a pod where a label asks it to", Prove: p.mustEnforceLabel}
	}
	proofs := []proof.Proof{refuses, {Name: "psa allows a " + string(level) + " pod", Prove: func(ctx context.Context) (string, error) {
		return p.mustAdmit(ctx, podAt(level))
	}}}
	if settings.Warn.Level != admission.LevelPrivileged {
		proofs = append(proofs, proof.Proof{Name: "psa warns of a template below " + string(settings.Warn.Level), Prove: p.mustWarn})
	}
	if slices.Contains(settings.ExemptNamespaces, metav1.NamespaceSystem) {
		proofs = append(proofs, p.namespaceProof(metav1.NamespaceSystem))
	}
	return proofs
}

// Namespaces proves, for each namespace of a case, that the server applies the policy that the profile's default,
// its exemptions and the namespace's labels call for.
func (p *Prover) Namespaces(ctx context.Context, names []string) ([]result.Control, error) {
	if p.profile.PodSecurity == nil {
		return nil, nil
	}
	proofs := make([]proof.Proof, len(names))
	for i, name := range names {
		proofs[i] = p.namespaceProof(name)
		if p.profile.AsFound {
			proofs[i] = p.learnNamespace(name)
		}
	}
	return proof.Run(ctx, proofs)
}

func (p *Prover) namespaceProof(name string) proof.Proof {
	settings := p.profile.PodSecurity
	title := "psa holds in namespace " + name
	if slices.Contains(settings.ExemptNamespaces, name) {
		title = "psa exempts namespace " + name
	}
	return proof.Proof{Name: title, Prove: func(ctx context.Context) (answer string, err error) {
		namespace, err := p.client.Typed.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		// Admission reads labels from a cache, which may still hold an earlier case's namespace of the same name.
		ctx, cancel := timeout.Within(ctx, p.timeouts.CatchUp, "waiting for the policy")
		defer cancel()
		err = timeout.Poll(ctx, func(ctx context.Context) (err error) {
			answer, err = p.mustEnforce(ctx, name, settings.EnforcedIn(name, namespace.Labels))
			return err
		})
		return answer, err
	}}
}

// mustEnforce sends a pod that breaks both levels, and reads the policy in force from the refusal.
func (p *Prover) mustEnforce(ctx context.Context, namespace string, wanted admission.Policy) (string, error) {
	pod := podAt(admission.LevelPrivileged)
	// The user's mutating policies may mend a security context, but hardly this.
	pod.Spec.HostPID = true
	refusal, err := dryRunPod(ctx, p.client.Typed, namespace, pod)
	if err != nil {
		return "", err
	}
	answer := cmp.Or(refusal, "admitted")
	level := levelShownBy(rules.FromRefusal(refusal, p.client.Version))
	named, isNamed := psa.PolicyIn(refusal)
	switch {
	case refusal == "" && wanted.Level != admission.LevelPrivileged:
		return "", errAdmitted
	case !isNamed && level != wanted.Level, isNamed && named != wanted.String():
		return "", fmt.Errorf("the policy should be %s, but the server said: %s", wanted, answer)
	default:
		return answer, nil
	}
}

// levelShownBy tells the level from what it finds wrong with a privileged pod, since 1.22 does not name it.
func levelShownBy(found []violation.Violation) admission.Level {
	breaks := func(rule string) bool {
		return slices.ContainsFunc(found, func(v violation.Violation) bool { return v.Source == violation.PSA && v.Rule == rule })
	}
	switch {
	case breaks("privileged") && breaks("runAsNonRoot"):
		return admission.LevelRestricted
	case breaks("privileged"):
		return admission.LevelBaseline
	default:
		return admission.LevelPrivileged
	}
}

func (p *Prover) mustEnforceLabel(ctx context.Context) (string, error) {
	labels := map[string]string{admission.EnforceLabel: string(admission.LevelRestricted)}
	namespace, err := CreateNamespace(ctx, p.client, labels)
	if err != nil {
		return "", err
	}
	answer, err := p.mustEnforce(ctx, namespace, p.profile.PodSecurity.EnforcedIn(namespace, labels))
	return answer, errors.Join(err, p.client.Typed.CoreV1().Namespaces().Delete(ctx, namespace, metav1.DeleteOptions{}))
}

func (p *Prover) mustWarn(ctx context.Context) (string, error) {
	template := &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: probeName},
		Template:   corev1.PodTemplateSpec{Spec: podAt(admission.LevelPrivileged).Spec},
	}
	var warnings []string
	_, err := p.client.Typed.CoreV1().PodTemplates(p.namespace).Create(kube.CollectWarnings(ctx, &warnings), template, dryRun())
	if err != nil {
		return "", err
	}
	wanted := p.profile.PodSecurity.Warn.Level
	for _, warning := range warnings {
		if levelShownBy(rules.FromWarning(warning, p.client.Version)) == wanted {
			return warning, nil
		}
	}
	return "", fmt.Errorf("the server should warn at the level %s, but its warnings were %q", wanted, warnings)
}
