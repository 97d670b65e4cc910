// Package observe watches what a cluster does with a case's workloads, and says how far each got.
package observe

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// Indexes of the caches. Evidence is found by UID, never by name, so no case sees an earlier one's.
const (
	byUID = "uid"
	// byParent is an object's controller, or what an event is about.
	byParent = "parent"
)

// Watcher follows one cluster for all of its cases. It must start before anything is deployed.
type Watcher struct {
	client *kube.Client
	events cache.Indexer
	// workloads has a cache for each kind.
	workloads map[string]cache.Indexer
	synced    []func() bool
	// hasNoRegistry is set if the nodes reach none.
	hasNoRegistry bool

	mutex sync.Mutex
	// changed is closed, and replaced, on any change.
	changed chan struct{}
	// removedJobs keeps the last state of Jobs, which can be deleted the moment that they finish.
	removedJobs map[types.UID]*batchv1.Job
}

// Watch follows the cluster until the context ends. Call Synced before deploying.
func Watch(ctx context.Context, client *kube.Client, traits cluster.Traits) (*Watcher, error) {
	w := &Watcher{
		client: client, hasNoRegistry: traits.NoRegistry,
		workloads: map[string]cache.Indexer{}, changed: make(chan struct{}), removedJobs: map[types.UID]*batchv1.Job{},
	}
	// The server has encoded each change as protobuf for its controllers already. JSON would be a sixth of this process's work.
	config := client.RESTConfig()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	typed, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	core := typed.CoreV1().RESTClient()
	apps := typed.AppsV1().RESTClient()
	batch := typed.BatchV1().RESTClient()
	if w.events, err = w.follow(ctx, core, &corev1.Event{}); err != nil {
		return nil, err
	}
	for api, examples := range map[rest.Interface][]runtime.Object{
		core:  {&corev1.Pod{}, &corev1.ReplicationController{}},
		apps:  {&appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}},
		batch: {&batchv1.Job{}},
	} {
		for _, example := range examples {
			if w.workloads[kindOf(example)], err = w.follow(ctx, api, example); err != nil {
				return nil, err
			}
		}
	}
	return w, nil
}

// kindOf goes by the Go type, since an object from a watch has no kind of its own.
func kindOf(object any) string {
	return reflect.TypeOf(object).Elem().Name()
}

func resourceOf(kind string) string {
	return strings.ToLower(kind) + "s"
}

func (w *Watcher) follow(ctx context.Context, api rest.Interface, example runtime.Object) (cache.Indexer, error) {
	resource := resourceOf(kindOf(example))
	source := listThenWatch{cache.NewListWatchFromClient(api, resource, metav1.NamespaceAll, fields.Everything())}
	informer := cache.NewSharedIndexInformer(source, example, 0, cache.Indexers{byUID: indexByUID, byParent: indexByParent})
	transformErr := informer.SetTransform(withoutManagedFields)
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { w.notify(nil) },
		UpdateFunc: func(_, _ any) { w.notify(nil) },
		DeleteFunc: w.notify,
	})
	if err = errors.Join(transformErr, err); err != nil {
		return nil, fmt.Errorf("watching %s: %w", resource, err)
	}
	go informer.RunWithContext(ctx)
	w.synced = append(w.synced, informer.HasSynced)
	return informer.GetIndexer(), nil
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

func withoutManagedFields(object any) (any, error) {
	if typed, ok := object.(metav1.Object); ok {
		typed.SetManagedFields(nil)
	}
	return object, nil
}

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

func (w *Watcher) notify(removed any) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if job, ok := removed.(*batchv1.Job); ok {
		w.removedJobs[job.UID] = job
	}
	close(w.changed)
	w.changed = make(chan struct{})
}

// find returns the latest that is known of a workload, or nil.
func (w *Watcher) find(kind string, uid types.UID) metav1.Object {
	if indexer, watched := w.workloads[kind]; watched {
		if found := lookUp[metav1.Object](indexer, byUID, uid); len(found) > 0 {
			return found[0]
		}
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if job, removed := w.removedJobs[uid]; removed {
		return job
	}
	return nil
}
