package census

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// objectKey names an object. It has no UID, which some tools take out of a dump. The zero key is that of no object.
type objectKey struct {
	schema.GroupKind
	namespace, name string
}

func (k objectKey) id() string {
	return manifest.Ref{Namespace: k.namespace, Kind: k.Kind, Name: k.name}.String()
}

func (k objectKey) isBuiltIn() bool {
	return slices.Contains(workloadKinds(), k.GroupKind)
}

// parentOf returns an object's controller. Not every operator marks itself as one, so failing that it takes an owner of a custom kind.
func parentOf(object metav1.Object) (parent objectKey) {
	for _, ref := range object.GetOwnerReferences() {
		key := objectKey{GroupKind: schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), namespace: object.GetNamespace(), name: ref.Name}
		isCustom := strings.Contains(key.Group, ".")
		isController := ref.Controller != nil && *ref.Controller
		switch {
		case isController && (isCustom || key.isBuiltIn() && key.Kind != "Pod"):
			return key
		case isCustom && parent.name == "":
			parent = key
		}
	}
	return parent
}

// owner is a workload, or a custom resource that may own one.
type owner struct {
	key, parent objectKey
	at          yamlfile.Position
	created     time.Time

	// templates are the pods that it describes.
	templates []*corev1.Pod
	job       manifest.Object
	// unread says what keeps a custom kind's template from being judged whole.
	unread []string
	// checksum and parts are of its template. A pod that has other parts was given them by a webhook.
	checksum [sha256.Size]byte
	parts    map[string]bool
	// revision is the value of the label by which a StatefulSet or a DaemonSet marks its current pods.
	revision string
	// heldRevision is the earlier one from which a StatefulSet still makes the pods below its partition.
	heldRevision string

	// isOver is set for a finished Job, and for what is being deleted.
	isOver bool
	// isIdle is set if it has no replicas, and hasPods if its status counts some.
	isIdle, hasPods bool
	// isHalted is set for a Deployment whose rollout is paused or has stalled, so that its old ReplicaSets go on making pods.
	isHalted bool
	// mayHaveChanged is set for a ReplicaSet whose pods may be from an earlier template.
	mayHaveChanged bool
}

// isRevision reports whether its owner is a Deployment or a CronJob, which has the template that counts.
func (o *owner) isRevision() bool {
	return o.parent.String() == "Deployment.apps" && o.key.Kind == "ReplicaSet" || o.parent.String() == "CronJob.batch" && o.key.Kind == "Job"
}

func (c *Census) addOwner(object manifest.Object, at yamlfile.Position) error {
	body := object.Body
	o := &owner{
		key: objectKey{GroupKind: object.GroupKind(), namespace: body.GetNamespace(), name: body.GetName()}, parent: parentOf(body),
		at: at, created: body.GetCreationTimestamp().Time, isOver: body.GetDeletionTimestamp() != nil,
	}
	c.owners[o.key] = o
	if o.key.isBuiltIn() {
		return malformed(object, c.readWorkload(o, object))
	}
	if slices.Contains(standingKinds(), o.key.GroupKind) {
		found := podtemplate.Find(object)
		for _, pod := range found.Pods {
			o.templates = append(o.templates, c.trimmed(pod))
		}
		o.unread = found.Unread
		for _, reference := range found.References {
			o.unread = append(o.unread, reference.Path+" names a template in another object")
		}
		if len(o.templates)+len(o.unread) == 0 {
			o.unread = []string{"its kind makes pods, and no template was found in it"}
		}
	}
	return nil
}

func (c *Census) readWorkload(o *owner, object manifest.Object) error {
	template, err := object.Template()
	if err != nil {
		return err
	}
	// Controllers add labels to the template of a revision, but leave its spec and annotations as they are.
	compared := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(template.Labels), Annotations: template.Annotations}, Spec: template.Spec}
	for _, added := range []string{appsv1.DefaultDeploymentUniqueLabelKey, "job-name", "controller-uid", batchv1.JobNameLabel, batchv1.ControllerUidLabel} {
		delete(compared.Labels, added)
	}
	encoded, err := compared.Marshal()
	o.checksum = sha256.Sum256(encoded)
	o.readStatus(object)

	pod := podtemplate.Of(object).Pods[0]
	o.parts = partsOf(pod)
	if !o.isOver {
		o.templates = []*corev1.Pod{c.trimmed(pod)}
	}
	if o.key.Kind == "CronJob" && c.ForPolicies {
		o.job, _ = podtemplate.IntermediateOwner(object)
	}
	return err
}

func (o *owner) readStatus(object manifest.Object) {
	number := func(path ...string) (int64, bool) {
		value, isSet, _ := unstructured.NestedInt64(object.Body.Object, path...)
		return value, isSet
	}
	replicas, isSet := number("spec", "replicas")
	o.isIdle = isSet && replicas == 0
	for _, field := range []string{"replicas", "currentNumberScheduled", "active"} {
		count, _ := number("status", field)
		o.hasPods = o.hasPods || count > 0
	}
	switch o.key.Kind {
	case "StatefulSet":
		o.revision = object.Text("status", "updateRevision")
		if partition, _ := number("spec", "updateStrategy", "rollingUpdate", "partition"); partition > 0 && object.Text("status", "currentRevision") != o.revision {
			o.heldRevision = object.Text("status", "currentRevision")
		}
	case "Deployment":
		isPaused, _, _ := unstructured.NestedBool(object.Body.Object, "spec", "paused")
		o.isHalted = isPaused || slices.ContainsFunc(conditionsOf(object), func(one condition) bool { return one.Reason == "ProgressDeadlineExceeded" })
	case "DaemonSet":
		o.revision = cmp.Or(object.Body.GetAnnotations()[appsv1.DeprecatedTemplateGeneration], strconv.FormatInt(object.Body.GetGeneration(), 10))
	case "ReplicaSet", "ReplicationController":
		o.mayHaveChanged = o.parent.name == "" && object.Body.GetGeneration() > 1
	case "Job":
		o.isOver = o.isOver || slices.ContainsFunc(conditionsOf(object), func(one condition) bool {
			return one.Status == corev1.ConditionTrue && (one.Type == string(batchv1.JobComplete) || one.Type == string(batchv1.JobFailed))
		})
	}
}

type condition struct {
	Type   string                 `json:"type"`
	Status corev1.ConditionStatus `json:"status"`
	Reason string                 `json:"reason"`
}

// conditionsOf returns none for a status that cannot be read.
func conditionsOf(object manifest.Object) []condition {
	read, _ := manifest.Decode[struct {
		Status struct {
			Conditions []condition `json:"conditions"`
		} `json:"status"`
	}](object)
	return read.Status.Conditions
}

// find also looks outside the namespace, since a pod's owner may have none.
func (c *Census) find(key objectKey) *owner {
	return cmp.Or(c.owners[key], c.owners[objectKey{GroupKind: key.GroupKind, name: key.name}])
}

// top follows the owners up from an object, and returns the last in the object's namespace. at is the place of the last that the input has.
func (c *Census) top(key objectKey, at yamlfile.Position) (objectKey, yamlfile.Position) {
	seen := map[objectKey]bool{}
	for found := c.find(key); found != nil && !seen[key]; found = c.find(key) {
		seen[key] = true
		at = found.at
		if found.parent.name != "" {
			key = objectKey{GroupKind: found.parent.GroupKind, namespace: key.namespace, name: found.parent.name}
		}
	}
	return key, at
}
