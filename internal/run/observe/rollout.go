package observe

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// rollout is how a workload's current generation stands. Pods of earlier generations are no part of it.
type rollout struct {
	pods []*corev1.Pod
	// creators are the objects whose controllers report what they could not create.
	creators []types.UID
	// toAdmit pods are created before any has to run, and toRun must be ready in the end.
	toAdmit, toRun int
	// noPod says why there will be none.
	noPod string
	// unfinished says what the controller has yet to do.
	unfinished string
	// completed and gaveUp are a Job's ends.
	completed bool
	gaveUp    string
}

const (
	noReplicas = "its replicas is 0"
	noNode     = "no node meets its selector and affinity"
)

// rolloutOf returns a workload's rollout, without the objects for which ignored is true.
func (w *Watcher) rolloutOf(workload metav1.Object, ignored func(types.UID) bool) rollout {
	podsOf := func(owner types.UID) []*corev1.Pod {
		pods := slices.DeleteFunc(lookUp[*corev1.Pod](w.workloads["Pod"], byParent, owner), func(pod *corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || ignored(pod.UID)
		})
		slices.SortFunc(pods, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
		return pods
	}
	r := rollout{pods: podsOf(workload.GetUID()), creators: []types.UID{workload.GetUID()}}
	switch typed := workload.(type) {
	case *corev1.Pod:
		r.pods = []*corev1.Pod{typed}
		r.completed = typed.Status.Phase == corev1.PodSucceeded
		r.want(1, "")
	case *appsv1.ReplicaSet:
		r.want(*typed.Spec.Replicas, noReplicas)
	case *corev1.ReplicationController:
		r.want(*typed.Spec.Replicas, noReplicas)
	case *appsv1.StatefulSet:
		r.ofStatefulSet(typed)
	case *appsv1.DaemonSet:
		r.ofDaemonSet(typed)
	case *batchv1.Job:
		r.ofJob(typed)
	case *appsv1.Deployment:
		r.ofDeployment(typed)
		for _, replicaSet := range lookUp[*appsv1.ReplicaSet](w.workloads["ReplicaSet"], byParent, typed.UID) {
			if !ignored(replicaSet.UID) && sameTemplate(replicaSet.Spec.Template, typed.Spec.Template) {
				r.pods = append(r.pods, podsOf(replicaSet.UID)...)
				r.creators = append(r.creators, replicaSet.UID)
			}
		}
	}
	return r
}

// Pods returns the pods of a workload's current generation.
func (w *Watcher) Pods(workload manifest.Object) []*corev1.Pod {
	owners := lookUp[metav1.Object](w.workloads["Job"], byParent, workload.Body.GetUID())
	if found := w.find(workload.Body.GetKind(), workload.Body.GetUID()); found != nil && found.GetGeneration() >= workload.Body.GetGeneration() {
		owners = append(owners, found)
	}
	var pods []*corev1.Pod
	for _, owner := range owners {
		pods = append(pods, w.rolloutOf(owner, func(types.UID) bool { return false }).pods...)
	}
	return pods
}

func (r *rollout) want(count int32, whyNone string) {
	r.toAdmit = int(count)
	r.toRun = int(count)
	if count == 0 {
		r.noPod = whyNone
	}
}

// track notes what the controller's status says is left to do. Only the status counts the old pods that still exist.
func (r *rollout) track(workload metav1.Object, observed int64, updated, all int32) {
	switch {
	case observed < workload.GetGeneration():
		r.unfinished = "its controller has not seen its latest change"
	case int(updated) < r.toRun || all > updated:
		r.unfinished = fmt.Sprintf("%d of %d pods are up to date, and %d are old", updated, r.toRun, max(all-updated, 0))
	}
}

func (r *rollout) keepLabelled(label, value string) {
	r.pods = slices.DeleteFunc(r.pods, func(pod *corev1.Pod) bool { return pod.Labels[label] != value })
}

func (r *rollout) ofDeployment(deployment *appsv1.Deployment) {
	r.want(*deployment.Spec.Replicas, noReplicas)
	if deployment.Spec.Paused {
		r.noPod = "it is paused"
	}
	// An update goes on only as its first pods become ready.
	if deployment.Generation > 1 {
		r.toAdmit = min(r.toAdmit, 1)
	}
	status := deployment.Status
	r.track(deployment, status.ObservedGeneration, status.UpdatedReplicas, status.Replicas)
	if r.unfinished == "" && int(status.AvailableReplicas) < r.toRun {
		r.unfinished = fmt.Sprintf("%d of %d pods are available", status.AvailableReplicas, r.toRun)
	}
}

func sameTemplate(ofReplicaSet, ofDeployment corev1.PodTemplateSpec) bool {
	ofReplicaSet.Labels = maps.Clone(ofReplicaSet.Labels)
	delete(ofReplicaSet.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	// The first is quicker, and differs only over quantities and empty lists.
	return reflect.DeepEqual(ofReplicaSet, ofDeployment) || equality.Semantic.DeepEqual(ofReplicaSet, ofDeployment)
}

func (r *rollout) ofStatefulSet(set *appsv1.StatefulSet) {
	r.want(*set.Spec.Replicas, noReplicas)
	// The second pod waits for the first to be ready.
	if set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement || set.Generation > 1 {
		r.toAdmit = min(r.toAdmit, 1)
	}
	r.track(set, set.Status.ObservedGeneration, set.Status.UpdatedReplicas, set.Status.Replicas)
	if set.Generation > 1 && set.Status.ObservedGeneration < set.Generation {
		r.pods = nil
	} else if set.Generation > 1 {
		r.keepLabelled(appsv1.ControllerRevisionHashLabelKey, set.Status.UpdateRevision)
	}
}

func (r *rollout) ofDaemonSet(set *appsv1.DaemonSet) {
	status := set.Status
	r.toAdmit = 1
	r.toRun = max(int(status.DesiredNumberScheduled), 1)
	if status.ObservedGeneration >= set.Generation && status.DesiredNumberScheduled == 0 {
		r.noPod = noNode
	}
	r.track(set, status.ObservedGeneration, status.UpdatedNumberScheduled, status.CurrentNumberScheduled)
	r.keepLabelled("pod-template-generation", set.Annotations[appsv1.DeprecatedTemplateGeneration])
}

func (r *rollout) ofJob(job *batchv1.Job) {
	count := *job.Spec.Parallelism
	if job.Spec.Completions != nil {
		count = min(count, *job.Spec.Completions)
	}
	r.want(count, "its parallelism or completions is 0")
	if job.Spec.Suspend != nil && *job.Spec.Suspend {
		r.noPod = "its Job is suspended"
	}
	r.unfinished = "its Job has not completed"
	for _, condition := range job.Status.Conditions {
		switch {
		case condition.Status != corev1.ConditionTrue:
		case condition.Type == batchv1.JobComplete:
			r.completed = job.Status.Succeeded > 0
		case condition.Type == batchv1.JobFailed:
			r.gaveUp = condition.Message
		}
	}
}
