package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// Binding puts a ValidatingAdmissionPolicy in force.
type Binding = admissionv1.ValidatingAdmissionPolicyBinding

// Bindings returns the cluster's bindings, except gauntlet's own.
func (s Server) Bindings(ctx context.Context) ([]Binding, error) {
	if !s.Client.Version.AtLeast(1, 30, 0) {
		return nil, nil
	}
	list, err := s.Client.Typed.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the bindings of admission policies: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(binding Binding) bool {
		return strings.HasPrefix(binding.Name, vap.EchoPrefix) || strings.HasPrefix(binding.Name, kube.FencePrefix)
	}), nil
}

// HasPolicy reports whether the cluster has a ValidatingAdmissionPolicy of that name.
func (s Server) HasPolicy(ctx context.Context, name string) (bool, error) {
	_, err := s.Client.Typed.AdmissionregistrationV1().ValidatingAdmissionPolicies().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

func withAction(bindings []Binding, action admissionv1.ValidationAction) []Binding {
	return slices.DeleteFunc(slices.Clone(bindings), func(binding Binding) bool { return !slices.Contains(binding.Spec.ValidationActions, action) })
}

// Warnings returns the warnings of ValidatingAdmissionPolicies about this step's pods. The server sent them only to the controller, so this
// asks again.
func (s Server) Warnings(ctx context.Context, findings []observe.Finding, bindings []Binding) (warnings []violation.Violation, _ error) {
	if len(withAction(bindings, admissionv1.Warn)) == 0 {
		return nil, nil
	}
	for _, finding := range findings {
		if finding.IsUntouched || finding.Resend != nil {
			continue
		}
		texts, err := s.askAgain(ctx, finding)
		if err != nil {
			return nil, err
		}
		for _, warning := range texts {
			warnings = append(warnings, violation.On(finding.Workload.Workload, rules.FromWarning(warning, s.Client.Version))...)
		}
	}
	return slices.DeleteFunc(warnings, func(one violation.Violation) bool { return one.Source != violation.VAP }), nil
}

// askAgain returns the warnings for the request that a finding is about.
func (s Server) askAgain(ctx context.Context, finding observe.Finding) (warnings []string, _ error) {
	if finding.Resend != nil {
		if err := finding.Resend(kube.CollectWarnings(ctx, &warnings)); err != nil && !kube.IsRefusal(err) {
			return nil, err
		}
		return warnings, nil
	}
	for _, pod := range podsOf(finding) {
		answered, err := s.ask(ctx, pod)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, answered.warnings...)
	}
	return warnings, nil
}

// AddRefusingPolicies gives each finding all the policies that refuse it. The server names only one refusal, and not always the same, but
// it sends every warning. So each denying binding gets a temporary copy that warns, called an echo, and the request is sent again.
func (s Server) AddRefusingPolicies(ctx context.Context, findings []observe.Finding, bindings []Binding) error {
	denying := withAction(bindings, admissionv1.Deny)
	if len(denying) < 2 || !slices.ContainsFunc(findings, func(finding observe.Finding) bool { return isRefusedBy(finding, violation.VAP) }) {
		return nil
	}
	if err := s.askPolicies(ctx, findings, denying); err != nil {
		return fmt.Errorf("asking which other policies refuse: %w", err)
	}
	return nil
}

// askPolicies splits the bindings in two whenever the warnings may have hit the server's size limit.
func (s Server) askPolicies(ctx context.Context, findings []observe.Finding, bindings []Binding) error {
	mayBeCut, err := s.askPoliciesOnce(ctx, findings, bindings)
	if half := len(bindings) / 2; err == nil && mayBeCut && half > 0 {
		return errors.Join(s.askPolicies(ctx, findings, bindings[:half]), s.askPolicies(ctx, findings, bindings[half:]))
	}
	return err
}

// fullRunes is the size from which warnings may have been cut. The server's limit is 4096 runes, beyond which it cuts each to 256.
const fullRunes = 4096 - 256

func (s Server) askPoliciesOnce(ctx context.Context, findings []observe.Finding, bindings []Binding) (mayBeCut bool, err error) {
	stored := s.Client.Typed.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	originals := map[string]string{}
	defer func() {
		for name := range originals {
			err = errors.Join(err, stored.Delete(ctx, name, metav1.DeleteOptions{}))
		}
	}()
	for _, binding := range bindings {
		echo := &Binding{ObjectMeta: metav1.ObjectMeta{Name: vap.EchoPrefix + rand.String(8)}, Spec: binding.Spec}
		echo.Spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Warn}
		s.Client.Mark("ValidatingAdmissionPolicyBinding", echo)
		if _, err := stored.Create(ctx, echo, metav1.CreateOptions{}); err != nil {
			return false, err
		}
		originals[echo.Name] = binding.Name
	}
	if err := s.AwaitPolicies(ctx); err != nil {
		return false, err
	}
	for i, finding := range findings {
		if !isRefusedBy(finding, violation.VAP) {
			continue
		}
		warnings, err := s.askAgain(ctx, finding)
		if err != nil {
			return false, err
		}
		mayBeCut = mayBeCut || utf8.RuneCountInString(strings.Join(warnings, "")) >= fullRunes
		echoed := vap.FromEchoes(finding.Violations[0].Message, warnings, originals)
		findings[i].Violations = violation.Set(slices.Concat(finding.Violations, violation.On(finding.Workload.Workload, echoed)))
	}
	return mayBeCut, nil
}
