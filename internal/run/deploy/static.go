package deploy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

func staticPodFile(pod manifest.Object) string {
	return path.Join(cluster.StaticPodDir, "gauntlet_"+pod.Namespace()+"_"+pod.Body.GetName()+".json")
}

// applyStatic gives a pod to the first node's kubelet, and returns its mirror as what the server keeps.
func (d *Deployment) applyStatic(ctx context.Context, object manifest.Object) (Applied, error) {
	applied := Applied{Object: object}
	// A pod whose mirror is refused runs all the same, but cannot be seen.
	err := d.objects.Create(kube.CollectWarnings(ctx, &applied.Warnings), object.Body.DeepCopy(), strict, client.DryRunAll)
	if err != nil {
		return applied.withAnswer(manifest.Object{}, err)
	}

	// The kubelet treats a file that it has seen before as the same pod, with its restarts. The annotation makes it new.
	unique := object.Body.DeepCopy()
	unique.SetAnnotations(labels.Merge(unique.GetAnnotations(), labels.Set{"gauntlet/run": rand.String(8)}))
	content, err := unique.MarshalJSON()
	if err != nil {
		return applied, err
	}
	d.mutex.Lock()
	d.static = append(d.static, object)
	d.mutex.Unlock()
	// The kubelet ignores a hidden file, so it never reads half of one.
	file := staticPodFile(object)
	hidden := path.Join(cluster.StaticPodDir, "."+path.Base(file))
	if _, err = d.Nodes[0].Exec(ctx, bytes.NewReader(content), "tee", hidden); err == nil {
		_, err = d.Nodes[0].Exec(ctx, nil, "mv", hidden, file)
	}
	if err != nil {
		return applied, err
	}

	ctx, cancel := timeout.Within(ctx, d.Timeouts.Settle, "waiting for the kubelet to take the static pod")
	defer cancel()
	mirror := manifest.Object{Body: object.Body.DeepCopy(), Origin: object.Origin}
	err = timeout.Poll(ctx, func(ctx context.Context) error { return d.objects.Get(ctx, d.mirrorKey(object), mirror.Body) })
	if err == nil {
		applied.Stored = mirror
	}
	return applied, err
}

func (d *Deployment) mirrorKey(pod manifest.Object) client.ObjectKey {
	return client.ObjectKey{Namespace: pod.Namespace(), Name: pod.Body.GetName() + "-" + d.Nodes[0].Name()}
}

// removeStatic returns once the kubelet has stopped the static pods, which is when it deletes their mirrors.
func (d *Deployment) removeStatic(ctx context.Context) error {
	for _, pod := range d.static {
		if _, err := d.Nodes[0].Exec(ctx, nil, "rm", "--force", staticPodFile(pod)); err != nil {
			return err
		}
	}
	return timeout.Poll(ctx, func(ctx context.Context) error {
		for _, pod := range d.static {
			if err := d.objects.Get(ctx, d.mirrorKey(pod), pod.Body.DeepCopy()); !apierrors.IsNotFound(err) {
				return errors.Join(err, fmt.Errorf("the static pod %s is still there", pod.ID()))
			}
		}
		return nil
	})
}

// AwaitStopped returns once no node runs any of the pods. One that is deleted at once goes on running for a while.
func (d *Deployment) AwaitStopped(ctx context.Context, pods []*corev1.Pod) error {
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		for _, node := range d.Nodes {
			running, err := d.Client.RunningPods(ctx, node.Name())
			if err != nil {
				return err
			}
			for _, one := range running {
				if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Namespace == one.Namespace && pod.Name == one.Name }) {
					return fmt.Errorf("the pod %s is still running", one.Name)
				}
			}
		}
		return nil
	})
}
