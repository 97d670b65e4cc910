package denial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

// Diagnose says why these pods had silent denials. It runs a copy with the policy's dontaudit rules off, and another in
// permissive mode, which lets any pod on the node past its denials: none may be judged afterwards. The modules are those
// in force. After an error the node may not be as it was.
func (r *Reader) Diagnose(ctx context.Context, pods []*corev1.Pod, modules []profile.PolicyModule) (*violation.Diagnosis, error) {
	var agreed *violation.Diagnosis
	done := map[string]bool{}
	for _, suspect := range r.suspects {
		if done[suspect.container] || !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == suspect.pod.UID }) {
			continue
		}
		done[suspect.container] = true
		one, err := r.diagnose(ctx, suspect, modules)
		if err != nil {
			return nil, err
		}
		agreed = cmp.Or(agreed, one)
		if agreed.Cause != one.Cause {
			return &violation.Diagnosis{Cause: violation.UnknownCause, Detail: "its containers differ: " + agreed.Detail + "; " + one.Detail}, nil
		}
	}
	return agreed, nil
}

func (r *Reader) diagnose(ctx context.Context, suspect suspect, modules []profile.PolicyModule) (*violation.Diagnosis, error) {
	enforcing, err := r.isEnforcing(ctx)
	if err != nil || !enforcing {
		return conclude(suspect.event, nil, suspect.event), err
	}
	if err := r.Node.LoadPolicy(ctx, profile.PolicyChange{Modules: modules, ShowHidden: true}); err != nil {
		return nil, err
	}
	shown, shownErr := r.rerun(ctx, suspect)
	if err := errors.Join(r.Node.LoadPolicy(ctx, profile.PolicyChange{Modules: modules}), r.setEnforcing(ctx, "0")); err != nil {
		return nil, err
	}
	permissive, permissiveErr := r.rerun(ctx, suspect)
	if err := r.setEnforcing(ctx, "1"); err != nil {
		return nil, err
	}
	if err := errors.Join(shownErr, permissiveErr); kube.IsRefusal(err) {
		return &violation.Diagnosis{Cause: violation.UnknownCause, Detail: "a copy of the pod was refused: " + err.Error()}, nil
	} else if err != nil {
		return nil, err
	}
	return conclude(suspect.event, shown, permissive), nil
}

func (r *Reader) setEnforcing(ctx context.Context, mode string) error {
	_, err := r.Node.Exec(ctx, nil, "setenforce", mode)
	return err
}

// rerun returns the EACCES that a copy of the container fails with, or nil.
func (r *Reader) rerun(ctx context.Context, suspect suspect) (selinux.AuditEvent, error) {
	// With labels, a controller would adopt it and a Service would use it.
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: suspect.pod.Namespace, GenerateName: "gauntlet-diagnosis-"},
		Spec:       *suspect.pod.Spec.DeepCopy(),
	}
	for i := range pod.Spec.Containers {
		// The original keeps its ports of the node, and its share of its resources.
		pod.Spec.Containers[i].Ports = nil
		pod.Spec.Containers[i].Resources = corev1.ResourceRequirements{}
	}
	pod.Spec.Priority = nil
	run, err := r.try(ctx, pod, suspect.container, r.Timeouts.Steady)
	last, _ := culprit(run.events, run.output, slices.ContainsFunc(runtime.FromOutput("", run.output), isEACCES))
	return last.AuditEvent, err
}

// conclude compares the first failure with those of the reruns, each of which is nil if the copy did not fail so.
func conclude(first, shown, permissive selinux.AuditEvent) *violation.Diagnosis {
	diagnosis := &violation.Diagnosis{Cause: violation.UnknownCause, Path: first.Path().Fields["name"]}
	isSame := func(other selinux.AuditEvent) bool { return other != nil && subject(other) == subject(first) }
	if isSame(shown) {
		diagnosis.Denials = violation.Set(shown.Denials())
	}
	switch {
	case isSame(permissive) && diagnosis.Path == "":
		diagnosis.Detail = "it is about no file, and fails in permissive mode too, so SELinux is not the cause"
	case isSame(permissive):
		diagnosis.Cause = violation.FileModes
		diagnosis.Detail = "it fails in permissive mode too: " + describeModes(permissive)
	case len(diagnosis.Denials) > 0:
		diagnosis.Cause = violation.HiddenDenial
		diagnosis.Detail = "a dontaudit rule hides the denial of " + diagnosis.Denials[0].Rule + ", and permissive mode cures it"
	default:
		diagnosis.Detail = "a copy of the pod showed no denial with dontaudit off, and did not fail in permissive mode"
	}
	return diagnosis
}

// subject is what a system call was about. A file that it was to create may have another name each time.
func subject(event selinux.AuditEvent) string {
	file := event.Path().Fields
	switch {
	case file["nametype"] == "CREATE":
		return path.Dir(file["name"]) + "/"
	case file["name"] == "":
		return "system call " + event.Record("SYSCALL").Fields["syscall"]
	default:
		return file["name"]
	}
}

func describeModes(event selinux.AuditEvent) string {
	user := event.Record("SYSCALL").Fields["uid"]
	// For a file that was to be created, it is the record of its folder that has a mode.
	for _, record := range slices.Backward(event) {
		if file, mode := record.Fields, record.Fields["mode"]; record.Type == "PATH" && mode != "" {
			return fmt.Sprintf("uid %s is refused by the mode %s and the owner %s:%s of %s", user, mode[max(len(mode)-4, 0):], file["ouid"], file["ogid"], file["name"])
		}
	}
	return fmt.Sprintf("uid %s may not search a folder on the way to %s", user, event.Path().Fields["name"])
}
