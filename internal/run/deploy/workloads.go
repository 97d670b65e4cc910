package deploy

import (
	"context"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
)

func (d *Deployment) applyWorkload(ctx context.Context, object manifest.Object) (Applied, error) {
	if object.Static {
		return d.applyStatic(ctx, object)
	}
	if _, again := d.lastManifest(object); !again {
		if err := d.checkAdoption(ctx, object); err != nil {
			return Applied{Object: object}, err
		}
	}
	if object.Body.GetKind() == "Pod" {
		return d.applyPod(ctx, object)
	}
	applied, err := d.apply(ctx, object)
	if err != nil || applied.Refusal != "" {
		return applied, err
	}
	return d.triggerPods(ctx, applied)
}

// triggerPods makes a workload create a pod now: a CronJob gets a Job, and a DaemonSet on a cluster without nodes gets a Node object.
func (d *Deployment) triggerPods(ctx context.Context, applied Applied) (Applied, error) {
	var err error
	switch kind := applied.Stored.Body.GetKind(); {
	case applied.Stored.Role() != manifest.Workload:
	case kind == "CronJob" && !applied.Stored.IsSuspended():
		applied.TriggeredJob, err = d.createJob(ctx, applied.Stored)
	case kind == "DaemonSet" && !d.runsPods() && !d.isUserOwned():
		applied.HasPlaceholder, err = d.createPlaceholder(ctx, applied.Stored)
	}
	if kube.IsRefusal(err) {
		return applied.withRefusal(err), nil
	}
	return applied, err
}

// applyPod does for a bare pod what a controller does for its own: it tries again after a refusal that is no violation,
// which may only mean that admission has yet to learn of a priority class or a quota.
func (d *Deployment) applyPod(ctx context.Context, object manifest.Object) (applied Applied, err error) {
	retries, cancel := context.WithTimeout(ctx, d.Timeouts.Persist)
	defer cancel()
	_ = timeout.Poll(retries, func(context.Context) error {
		applied, err = d.apply(ctx, object)
		if applied.Refusal != "" && len(rules.FromRefusal(applied.Refusal, d.Client.Version)) == 0 {
			return errors.New(applied.Refusal)
		}
		return nil
	})
	return applied, err
}

// createJob creates the Job that a CronJob's schedule would.
func (d *Deployment) createJob(ctx context.Context, cronJob manifest.Object) (types.UID, error) {
	template, _, err := unstructured.NestedMap(cronJob.Body.Object, "spec", "jobTemplate")
	if err != nil {
		return "", fmt.Errorf("reading the job template: %w", err)
	}
	job := &unstructured.Unstructured{Object: template}
	job.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))
	job.SetNamespace(cronJob.Namespace())
	// A CronJob's name leaves room for a suffix of eleven characters.
	job.SetName(cronJob.Body.GetName() + "-fired-" + rand.String(4))
	job.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(cronJob.Body, cronJob.Body.GroupVersionKind())})
	err = d.create(ctx, manifest.Object{Body: job})
	return job.GetUID(), err
}
