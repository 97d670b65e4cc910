package deploy

import (
	"context"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/kube"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

func (d *Deployment) applyWorkload(ctx context.Context, object manifest.Object) (Applied, error) {
	if object.Body.GetKind() == "Pod" {
		return d.applyPod(ctx, object)
	}
	applied, err := d.apply(ctx, object)
	if err != nil || applied.Refusal != "" {
		return applied, err
	}
	switch kind := object.Body.GetKind(); {
	case kind == "CronJob":
		err = d.fire(ctx, applied.Stored)
	case kind == "DaemonSet" && !d.RunsPods:
		applied.HasPlaceholder, err = d.createPlaceholder(ctx, applied.Stored)
	}
	if kube.IsRefusal(err) {
		applied.Refusal, err = err.Error(), nil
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
		if applied.Refusal != "" && len(violation.FromRefusal(applied.Refusal, d.Client.Version)) == 0 {
			return errors.New(applied.Refusal)
		}
		return nil
	})
	return applied, err
}

// fire creates the Job that a CronJob's schedule would.
func (d *Deployment) fire(ctx context.Context, cronJob manifest.Object) error {
	template, _, err := unstructured.NestedMap(cronJob.Body.Object, "spec", "jobTemplate")
	if err != nil {
		return fmt.Errorf("reading the job template: %w", err)
	}
	job := &unstructured.Unstructured{Object: template}
	job.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("Job"))
	job.SetNamespace(cronJob.Namespace())
	// A CronJob's name leaves room for a suffix of eleven characters.
	job.SetName(cronJob.Body.GetName() + "-gauntlet")
	job.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(cronJob.Body, cronJob.Body.GroupVersionKind())})
	return d.create(ctx, manifest.Object{Body: job})
}
