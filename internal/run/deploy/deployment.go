// Package deploy creates a case's objects in a cluster, and removes them again.
package deploy

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

const concurrentRequests = 8

// podCreator creates bare Pods where the creator's rights count, since an administrator may use any SCC or PodSecurityPolicy.
// It may create pods in every namespace, and has no right to a policy of its own.
const podCreator = "system:serviceaccount:kube-system:replicaset-controller"

// Target is the cluster to deploy to.
type Target struct {
	Client *kube.Client
	// Nodes is empty for a bare control plane.
	Nodes    []cluster.Node
	Timeouts timeout.Config
	// AwaitPolicies returns once the server has taken in every change to ValidatingAdmissionPolicies.
	AwaitPolicies func(context.Context) error
	// IsProfile is set where the objects are the cluster's own, and are there before any case's.
	IsProfile bool
	// IsShared is set where a spec in Go may add objects of its own to the namespaces.
	IsShared bool
	// AsController has podCreator create the bare Pods.
	AsController bool
}

func (t Target) runsPods() bool {
	return len(t.Nodes) > 0
}

// Applied is one object and the server's answer to it.
type Applied struct {
	// Object is as it was sent.
	Object manifest.Object
	// Stored is as the server keeps it. Its body is nil if the server refused it.
	Stored   manifest.Object
	Refusal  string
	Warnings []string
	// Resend is set with a refusal, and repeats the request as a dry run.
	Resend func(context.Context) error
	// HasPlaceholder is set for a DaemonSet that was given a Node object to land on.
	HasPlaceholder bool
	// TriggeredJob is the Job that was created for a CronJob.
	TriggeredJob types.UID
	// Current sets these. Earlier means that an earlier step created the object, and IsUntouched that this step left it alone.
	Earlier, IsUntouched bool

	// isManifest tells an object that was sent whole from one that was patched.
	isManifest bool
}

// Deployment is all that one case has put into a cluster. Call Namespaces, Prerequisites and Workloads in that order: each returns once the
// next can rely on it.
type Deployment struct {
	Target
	objects client.Client

	mutex      sync.Mutex
	applied    []Applied
	notChecked []result.NotChecked
	// created is in the order of creation.
	created []manifest.Object
	static  []manifest.Object
	// preexisting has the namespaces that were there before the case, and what was in them.
	preexisting       map[string]uidSet
	deleted, outdated uidSet
	// stepStart is where the current step begins in applied.
	stepStart int
	// irreversible, if set, says why clean-up cannot restore the cluster.
	irreversible string
}

// New starts an empty deployment.
func New(target Target) *Deployment {
	target.Timeouts = target.Timeouts.WithDefaults()
	return &Deployment{
		Target: target, objects: target.Client.Objects, preexisting: map[string]uidSet{}, deleted: uidSet{}, outdated: uidSet{},
	}
}

// Prerequisites creates all but namespaces and workloads, definitions before the objects that they define.
func (d *Deployment) Prerequisites(ctx context.Context, objects []manifest.Object) (err error) {
	objects = d.leaveOutUncheckable(objects)
	definitions := withRole(objects, manifest.Definition)
	if len(definitions) > 0 {
		if err := d.useOwnClient(); err != nil {
			return err
		}
	}
	if d.runsPods() && len(withRole(objects, manifest.Definition, manifest.Callout)) > 0 {
		d.irreversible = "an operator or a webhook ran, and may have left anything anywhere"
	}
	if err := d.applyAll(ctx, definitions, d.applyDefinition); err != nil {
		return err
	}
	rest := withRole(objects, manifest.Namespaced, manifest.ClusterGrant, manifest.ClusterSetting, manifest.Policy, manifest.Custom)
	if rest, err = d.applyPolicies(ctx, rest); err != nil {
		return err
	}
	return d.applyAll(ctx, rest, d.applyPrerequisite)
}

// useOwnClient stops using the shared client, which caches kinds that another case may define differently.
func (d *Deployment) useOwnClient() (err error) {
	if d.objects == d.Client.Objects {
		d.objects, err = d.Client.NewObjects()
	}
	return err
}

// Workloads creates the workloads, and what each needs to yield a pod. Webhooks come last, since they would hold up
// the very pods that serve them.
func (d *Deployment) Workloads(ctx context.Context, objects []manifest.Object) error {
	if err := d.applyAll(ctx, withRole(objects, manifest.Workload), d.applyWorkload); err != nil || !d.runsPods() {
		return err
	}
	return d.applyAll(ctx, withRole(objects, manifest.Callout), d.apply)
}

func withRole(objects []manifest.Object, roles ...manifest.Role) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return !slices.Contains(roles, object.Role()) })
}

// applyAll goes on after a refusal, as kubectl does, and stops at any other error.
func (d *Deployment) applyAll(ctx context.Context, objects []manifest.Object, apply func(context.Context, manifest.Object) (Applied, error)) error {
	answers := make([]Applied, len(objects))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentRequests)
	for i, object := range objects {
		answers[i].Object = object
		group.Go(func() (err error) {
			if answers[i], err = apply(ctx, object); err != nil {
				return fmt.Errorf("applying %s: %w", object.ID(), err)
			}
			return nil
		})
	}
	err := group.Wait()
	d.record(answers...)
	return err
}
