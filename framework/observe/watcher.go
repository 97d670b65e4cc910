// Package observe watches what a cluster does with a case's workloads, and says how far each got.
package observe

import (
	"context"
	"errors"
	"fmt"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/gauntlet-e2e/gauntlet/framework/kube"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

// Indexes of the caches. Evidence is found by UID, never by name, so no case sees an earlier one's.
const (
	byUID = "uid"
	// byParent is an object's controller, or what an event is about.
	byParent = "parent"
)

// Watcher follows one cluster for all of its cases. It must start before anything is deployed.
type Watcher struct {
	client                                      *kube.Client
	pods, events, replicaSets, jobs, daemonSets cache.Indexer
	synced                                      []func() bool

	mutex sync.Mutex
	// changed is closed, and replaced, on any change.
	changed chan struct{}
}

// Watch follows the cluster until the context ends. Call Synced before deploying.
func Watch(ctx context.Context, client *kube.Client) (*Watcher, error) {
	w := &Watcher{client: client, changed: make(chan struct{})}
	core, apps, batch := client.Typed.CoreV1().RESTClient(), client.Typed.AppsV1().RESTClient(), client.Typed.BatchV1().RESTClient()
	handler := cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { w.notify() },
		UpdateFunc: func(_, _ any) { w.notify() },
		DeleteFunc: func(any) { w.notify() },
	}
	for _, watched := range []struct {
		into     *cache.Indexer
		api      rest.Interface
		resource string
		example  runtime.Object
	}{
		{&w.pods, core, "pods", &corev1.Pod{}},
		{&w.events, core, "events", &corev1.Event{}},
		{&w.replicaSets, apps, "replicasets", &appsv1.ReplicaSet{}},
		{&w.daemonSets, apps, "daemonsets", &appsv1.DaemonSet{}},
		{&w.jobs, batch, "jobs", &batchv1.Job{}},
	} {
		source := listThenWatch{cache.NewListWatchFromClient(watched.api, watched.resource, metav1.NamespaceAll, fields.Everything())}
		informer := cache.NewSharedIndexInformer(source, watched.example, 0, cache.Indexers{
			byUID: indexByUID, byParent: indexByParent,
		})
		if _, err := informer.AddEventHandler(handler); err != nil {
			return nil, fmt.Errorf("watching %s: %w", watched.resource, err)
		}
		go informer.RunWithContext(ctx)
		*watched.into, w.synced = informer.GetIndexer(), append(w.synced, informer.HasSynced)
	}
	return w, nil
}

// Synced returns once every watch is open.
func (w *Watcher) Synced(ctx context.Context) error {
	return timeout.Poll(ctx, func(context.Context) error {
		for _, synced := range w.synced {
			if !synced() {
				return errors.New("the watches are not open")
			}
		}
		return nil
	})
}

// listThenWatch turns off streaming lists: a server before 1.19 ignores the request for one, and the watch hangs.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

func indexByUID(object any) ([]string, error) {
	if typed, ok := object.(metav1.Object); ok {
		return []string{string(typed.GetUID())}, nil
	}
	return nil, nil
}

func indexByParent(object any) ([]string, error) {
	switch typed := object.(type) {
	case *corev1.Event:
		return []string{string(typed.InvolvedObject.UID)}, nil
	case metav1.Object:
		if controller := metav1.GetControllerOfNoCopy(typed); controller != nil {
			return []string{string(controller.UID)}, nil
		}
	}
	return nil, nil
}

func lookUp[T any](indexer cache.Indexer, index string, key types.UID) []T {
	objects, _ := indexer.ByIndex(index, string(key)) // it fails only for an index that does not exist
	found := make([]T, 0, len(objects))
	for _, object := range objects {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// nextChange returns a channel that is closed when anything changes after the call.
func (w *Watcher) nextChange() <-chan struct{} {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.changed
}

func (w *Watcher) notify() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	close(w.changed)
	w.changed = make(chan struct{})
}
