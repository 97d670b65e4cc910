// Package rehearse takes pods through a cluster's real admission without creating them. That judges the pods which no
// controller is going to make here, and asks what a controller's refusal leaves unsaid.
package rehearse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// Server is the API server that gets the dry runs.
type Server struct {
	Client *kube.Client
	// AwaitPolicies returns once the server has taken in every change to ValidatingAdmissionPolicies.
	AwaitPolicies func(context.Context) error
	// Lending is held while a service account exists only for one dry run.
	Lending *sync.Mutex
}

// answer is the server's response to a pod. It has the admitted pod or a refusal.
type answer struct {
	pod      *corev1.Pod
	refusal  string
	warnings []string
}

// Judge returns a finding for each of an object's pods. One that the server refuses without naming a rule is stuck.
func (s Server) Judge(ctx context.Context, object manifest.Object, pods []*corev1.Pod) ([]observe.Finding, error) {
	if owner, hasOwner := podtemplate.IntermediateOwner(object); hasOwner && len(pods) > 0 {
		if refused, err := s.judgeMade(ctx, object, owner); err != nil || len(refused) > 0 && refused[0].State == result.Blocked {
			return refused, err
		}
	}
	return s.JudgePods(ctx, object, pods)
}

// JudgePods is Judge without the ReplicaSet or the Job that would stand between the object and its pods.
func (s Server) JudgePods(ctx context.Context, object manifest.Object, pods []*corev1.Pod) (findings []observe.Finding, _ error) {
	for _, pod := range pods {
		answered, err := s.ask(ctx, pod)
		if err != nil {
			return nil, fmt.Errorf("judging the pod of %s: %w", object.ID(), err)
		}
		finding := s.finding(object, answered.refusal)
		finding.Pod = answered.pod
		finding.Described = pod
		findings = append(findings, finding)
	}
	return findings, nil
}

// JudgeObject sends an object itself, which a policy may refuse whatever its pods are. It returns no finding if it is admitted.
func (s Server) JudgeObject(ctx context.Context, object manifest.Object) ([]observe.Finding, error) {
	return s.judgeAs(ctx, s.Client.Objects, object, object)
}

// judgeMade sends what a controller would create for an object, under that controller's account.
func (s Server) judgeMade(ctx context.Context, object, made manifest.Object) ([]observe.Finding, error) {
	controllers := map[string]string{"ReplicaSet": "deployment", "Job": "cronjob", "PersistentVolumeClaim": "statefulset"}
	controller, err := s.Client.As(accountOf(controllers[made.Body.GetKind()]))
	if err != nil {
		return nil, err
	}
	return s.judgeAs(ctx, controller.Objects, object, made)
}

// judgeAs sends one object as a dry run, and reports a refusal as a finding about the other.
func (s Server) judgeAs(ctx context.Context, sender client.Client, object, sent manifest.Object) ([]observe.Finding, error) {
	send := func(ctx context.Context) error {
		return sender.Create(ctx, sent.Body.DeepCopy(), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	}
	switch err := send(ctx); {
	case err == nil, isPastAdmission(err), meta.IsNoMatchError(err):
		return nil, nil
	case kube.IsRefusal(err):
		finding := s.finding(object, err.Error())
		finding.Resend = send
		return []observe.Finding{finding}, nil
	default:
		return nil, fmt.Errorf("judging %s: %w", object.ID(), err)
	}
}

func (s Server) finding(object manifest.Object, refusal string) observe.Finding {
	finding := observe.Finding{Workload: result.Workload{Workload: object.ID(), State: result.Admitted}, Maker: object, IsRehearsed: true}
	finding.Violations = violation.On(object.ID(), rules.FromRefusal(refusal, s.Client.Version))
	if len(finding.Violations) > 0 {
		finding.State = result.Blocked
	} else if refusal != "" {
		finding.State = result.Stuck
		finding.Reason = refusal
	}
	return finding
}

// isPastAdmission reports whether an error comes from a check that the server makes only after every policy has agreed.
func isPastAdmission(err error) bool {
	isOverQuota := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "is forbidden: exceeded quota")
	return apierrors.IsAlreadyExists(err) || isOverQuota
}

// LacksDependency reports whether a pod was refused only for naming an account or a class that the cluster does not have.
func LacksDependency(refusal string) bool {
	return lacksAccount(refusal) || lacksPriorityClass(refusal) || lacksRuntimeClass(refusal)
}

func lacksAccount(refusal string) bool {
	return strings.Contains(refusal, "is forbidden: error looking up service account")
}

func lacksPriorityClass(refusal string) bool {
	return strings.Contains(refusal, "is forbidden: no PriorityClass with name")
}

func lacksRuntimeClass(refusal string) bool {
	return strings.Contains(refusal, "is forbidden: pod rejected: RuntimeClass") && strings.HasSuffix(refusal, "not found")
}

// ask sends a pod as a dry run. It creates a missing service account for the moment, and drops a missing priority or runtime class. Neither
// makes a policy more lenient.
func (s Server) ask(ctx context.Context, pod *corev1.Pod) (answer, error) {
	answered, err := s.send(ctx, pod)
	pod = pod.DeepCopy()
	switch {
	case err != nil:
		return answered, err
	case lacksPriorityClass(answered.refusal) && pod.Spec.PriorityClassName != "":
		pod.Spec.PriorityClassName = ""
		return s.ask(ctx, pod)
	case lacksRuntimeClass(answered.refusal) && pod.Spec.RuntimeClassName != nil:
		pod.Spec.RuntimeClassName = nil
		return s.ask(ctx, pod)
	case lacksAccount(answered.refusal):
		return s.askWithAccount(ctx, pod)
	default:
		return answered, nil
	}
}

func (s Server) askWithAccount(ctx context.Context, pod *corev1.Pod) (answer, error) {
	s.Lending.Lock()
	defer s.Lending.Unlock()
	// The question below may come back here.
	s.Lending = &sync.Mutex{}
	accounts := s.Client.Typed.CoreV1().ServiceAccounts(pod.Namespace)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount, "default")}}
	s.Client.Mark("ServiceAccount", account)
	if _, err := accounts.Create(ctx, account, metav1.CreateOptions{}); kube.IsRefusal(err) {
		return answer{refusal: "its service account is missing, and could not be lent to it: " + string(apierrors.ReasonForError(err))}, nil
	} else if err != nil {
		return answer{}, err
	}
	var answered answer
	err := s.Client.AwaitServiceAccount(ctx, pod.Namespace, account.Name)
	if err == nil {
		answered, err = s.ask(ctx, pod)
	}
	return answered, errors.Join(err, accounts.Delete(ctx, account.Name, metav1.DeleteOptions{}))
}

func (s Server) send(ctx context.Context, pod *corev1.Pod) (answered answer, _ error) {
	controller, err := s.Client.As(creatorOf(pod))
	if err != nil {
		return answered, err
	}
	admitted, err := controller.Typed.CoreV1().Pods(pod.Namespace).Create(kube.CollectWarnings(ctx, &answered.warnings), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	switch {
	case err == nil:
		answered.pod = admitted
	case isPastAdmission(err):
		answered.pod = pod
	case kube.IsRefusal(err):
		answered.refusal = err.Error()
	default:
		return answered, err
	}
	return answered, nil
}

// creatorOf returns the controller that would create a pod. Each may do so in every namespace, and has no right to a policy of its own.
func creatorOf(pod *corev1.Pod) string {
	controller := "replicaset"
	if owner := metav1.GetControllerOf(pod); owner != nil {
		others := map[string]string{"StatefulSet": "statefulset", "DaemonSet": "daemon-set", "Job": "job", "ReplicationController": "replication"}
		controller = cmp.Or(others[owner.Kind], controller)
	}
	return accountOf(controller)
}

func accountOf(controller string) string {
	return "system:serviceaccount:kube-system:" + controller + "-controller"
}

// podsOf returns the pods that a finding is about.
func podsOf(finding observe.Finding) []*corev1.Pod {
	switch {
	case finding.Described != nil:
		return []*corev1.Pod{finding.Described}
	case finding.Maker.Body != nil && finding.Maker.Role() == manifest.Workload:
		return podtemplate.Of(finding.Maker).Pods
	default:
		return nil
	}
}

func isRefusedBy(finding observe.Finding, source violation.Source) bool {
	return slices.ContainsFunc(finding.Violations, func(one violation.Violation) bool { return one.Source == source })
}
