// Package census works out, from a cluster's objects, every pod that the cluster would have to create again.
package census

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/match"
)

// Options say what to keep of a cluster.
type Options struct {
	// Name is the dump or the context, for messages.
	Name string
	// Namespaces narrows the census. Empty means all.
	Namespaces []string
	// ForPolicies keeps all of each pod. Otherwise only what Pod Security and SCCs read is kept, which leaves out every environment variable.
	ForPolicies bool
	Progress    progress.Func
}

// Census collects a cluster's objects, in any order. Of the replicas of one owner it keeps a single pod.
type Census struct {
	Options
	// Version is zero if nothing shows it.
	Version release.Version

	namespaces  map[string]manifest.Object
	owners      map[objectKey]*owner
	samples     map[sampleKey]*sample
	limitRanges []manifest.Object
	grants      []manifest.Object
	webhooks    []match.Webhook

	// present has the kinds of which the input has an object or a list.
	present map[schema.GroupKind]bool
	// hasTypedLists is set for a dump that names the kinds that it has, and isLive for a cluster.
	hasTypedLists, isLive bool
	gaps                  []result.Gap
	notChecked            []result.NotChecked
	counter               *progress.Counter
}

// New returns an empty census.
func New(options Options) *Census {
	return &Census{
		Options: options, counter: options.Progress.CountUp("read %d objects"),
		namespaces: map[string]manifest.Object{}, owners: map[objectKey]*owner{}, samples: map[sampleKey]*sample{}, present: map[schema.GroupKind]bool{},
	}
}

// Listed records that a dump has all the objects of a kind.
func (c *Census) Listed(kind schema.GroupKind) {
	c.present[kind] = true
	c.hasTypedLists = true
}

// Add takes one object. It keeps nothing of a kind that has no bearing on pods, such as a Secret.
func (c *Census) Add(body *unstructured.Unstructured, at yamlfile.Position) error {
	c.counter.Add()
	object := manifest.Object{Body: body, Origin: at.String(), File: at.File, Exported: true}
	kind := object.GroupKind()
	c.present[kind] = true
	if namespace := object.Namespace(); namespace != "" && len(c.Namespaces) > 0 && !slices.Contains(c.Namespaces, namespace) {
		return nil
	}
	if len(c.owners)+len(c.samples) > limit.DumpObjects {
		return fmt.Errorf("the number of workloads and different pods %w of %d; take some namespaces at a time with --namespace", limit.ErrExceeded, limit.DumpObjects)
	}
	if object.Role() == manifest.Workload && manifest.ValidateNamespace(object.Namespace()) != nil {
		return fmt.Errorf("this %s has no valid namespace, so it is not from a cluster; for manifests, use gauntlet check", kind.Kind)
	}
	switch {
	case kind.String() == "Pod":
		return c.addPod(object, at)
	case object.Role() == manifest.Workload, object.Role() == manifest.Custom && kind.Group != "" && kind.Group != "events.k8s.io":
		return c.addOwner(object, at)
	case object.Role() == manifest.Namespace:
		c.namespaces[body.GetName()] = object
	case kind.String() == "Node":
		c.noteVersion(object.Text("status", "nodeInfo", "kubeletVersion"))
	case kind.String() == "LimitRange":
		c.limitRanges = append(c.limitRanges, creatable(object))
	case kind.Kind == "MutatingWebhookConfiguration":
		// The fields that say when a webhook is called are the same in both kinds.
		configuration, err := manifest.Decode[admissionv1.ValidatingWebhookConfiguration](object)
		c.webhooks = append(c.webhooks, configuration.Webhooks...)
		return malformed(object, err)
	case chart.IsGrant(object) && kind.Kind != "ServiceAccount":
		c.grants = append(c.grants, creatable(object))
	}
	return nil
}

// malformed does not quote the cause, which may have a value.
func malformed(object manifest.Object, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("%s has a field of the wrong type; give what kubectl wrote, unchanged", object.ID())
}

// noteVersion keeps the newest version that a kubelet or an API server's image shows. No kubelet is newer than its API server.
func (c *Census) noteVersion(text string) {
	if version, err := release.ParseBuild(text); err == nil && version.Compare(c.Version) > 0 && !c.isLive {
		c.Version = version
	}
}

func (c *Census) noteAPIServer(pod *corev1.Pod) {
	if _, isStatic := pod.Annotations[corev1.MirrorPodAnnotationKey]; isStatic && pod.Labels["component"] == "kube-apiserver" && len(pod.Spec.Containers) > 0 {
		image, _, _ := strings.Cut(pod.Spec.Containers[0].Image, "@")
		c.noteVersion(image[strings.LastIndex(image, ":")+1:])
	}
}

// creatable returns an object with only the metadata that another cluster needs to create it.
func creatable(object manifest.Object) manifest.Object {
	body := &unstructured.Unstructured{Object: maps.Clone(object.Body.Object)}
	delete(body.Object, "metadata")
	delete(body.Object, "status")
	// The roles that it collects its rules from may be left out.
	delete(body.Object, "aggregationRule")
	body.SetName(object.Body.GetName())
	body.SetNamespace(object.Body.GetNamespace())
	object.Body = body
	return object
}

// Cluster is what a census has found.
type Cluster struct {
	// Namespaces are sorted by name, and have all their metadata. One that the input only mentions has just its name, and is not Exported.
	Namespaces []manifest.Object
	Pods       []Pod
	// LimitRanges and Grants can be created in another cluster. Grants are those that may let a pod use an SCC or a PodSecurityPolicy.
	LimitRanges, Grants []manifest.Object
	// Gaps are about the whole cluster, and WorkloadGaps about one workload each.
	Gaps, WorkloadGaps []result.Gap
	NotChecked         []result.NotChecked
}

// Pod is one pod that the cluster would create.
type Pod struct {
	*corev1.Pod
	// Workload is the ID of its top owner, and At where the input has that, or else the nearest object below it.
	Workload string
	At       yamlfile.Position
	// BuiltFrom is the kind from whose template the pod was built. It is empty for a pod that was seen.
	BuiltFrom string
	// Injected are the containers that its template lacks.
	Injected []string
	// Job is what a CronJob creates first.
	Job manifest.Object
	// Doubt is set for a pod that the workload may or may not make, and says why that is not known.
	Doubt string
}

// Conclude returns the cluster, as far as it matters under the target.
func (c *Census) Conclude(target profile.Profile) Cluster {
	found := Cluster{Gaps: c.gaps, NotChecked: c.notChecked}
	found.Pods, found.WorkloadGaps = newSurvey(c, target).pods()
	namespaces := maps.Clone(c.namespaces)
	for _, pod := range found.Pods {
		if namespaces[pod.Namespace].Body == nil {
			namespaces[pod.Namespace] = NewObject("v1", "Namespace", "", pod.Namespace)
		}
	}
	// A namespace that is being deleted gets no new pod.
	maps.DeleteFunc(namespaces, func(_ string, namespace manifest.Object) bool { return namespace.Body.GetDeletionTimestamp() != nil })
	found.Pods = slices.DeleteFunc(found.Pods, func(pod Pod) bool { return namespaces[pod.Namespace].Body == nil })
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		found.Namespaces = append(found.Namespaces, namespaces[name])
	}
	isElsewhere := func(object manifest.Object) bool {
		return object.Namespace() != "" && namespaces[object.Namespace()].Body == nil
	}
	if c.ForPolicies {
		found.LimitRanges = slices.DeleteFunc(slices.Clone(c.limitRanges), isElsewhere)
	}
	if target.DependsOnGrants() {
		found.Grants = slices.DeleteFunc(grantsOfUse(c.grants, target), isElsewhere)
	}
	if !c.isLive {
		c.addWhatTheDumpLacks(&found, target)
	}
	return found
}

// NewObject returns an object that has only its kind and its name.
func NewObject(apiVersion, kind, namespace, name string) manifest.Object {
	body := &unstructured.Unstructured{}
	body.SetAPIVersion(apiVersion)
	body.SetKind(kind)
	body.SetNamespace(namespace)
	body.SetName(name)
	return manifest.Object{Body: body, Origin: "the cluster's " + kind + " " + name}
}
