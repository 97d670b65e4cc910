package product

import (
	"cmp"
	"context"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product/launch"
)

// Hosted is an engine that gauntlet can run as a process beside an API server.
type Hosted interface {
	Engine
	Program() asset.Program
	Launch(request launch.Request) (launch.Plan, error)
	// Answers returns nil if the API server can reach the engine's webhook.
	Answers(ctx context.Context, client *kube.Client) error
	// IsInput is false for an object that the engine writes, or that only its test tool reads.
	IsInput(object manifest.Object) bool
	IsNamespaced(object manifest.Object) bool
	// Kinds lists the kinds of policy that a cluster has if it has the engine and these objects.
	Kinds(objects []manifest.Object) []schema.GroupVersionKind
	// CannotRun says why an object cannot be put in force here, or returns "". among are the other objects that the engine is given.
	CannotRun(object manifest.Object, among []manifest.Object) string
	// ReadsCluster reports whether a policy or a template looks at other objects of the cluster than the one that it judges.
	ReadsCluster(object manifest.Object) bool
	// Audible returns a copy of a policy that warns wherever the original only audits. It admits and refuses the same.
	Audible(object manifest.Object) manifest.Object
	// Loaded returns nil once the engine has loaded an object, as the server has it now. The error is a launch.Broken if it never will.
	Loaded(stored manifest.Object) error
	// Fences returns a fence for each sort of these policies. The name of each starts with the given one, and shows in its effect.
	Fences(name string, policies []manifest.Object) ([]manifest.Object, error)
	// Findings reads a denial's reason, or one warning. The result is empty if the text names no policy.
	Findings(text string) []violation.Violation
	// WarningPaths returns more paths to ask, if the webhook at this path withholds its warnings when it denies a request.
	WarningPaths(path string, policies []manifest.Object) []string
	// SameRule reports whether two rules are one, as written for a workload and for its pods.
	SameRule(one, other string) bool
}

// HostedEngines lists the engines that gauntlet can run.
func HostedEngines() (hosted []Hosted) {
	for _, engine := range Engines() {
		if one, isHosted := engine.(Hosted); isHosted {
			hosted = append(hosted, one)
		}
	}
	return hosted
}

// EnginesFor returns the hosted engines that have a policy among the objects which they can put in force.
func EnginesFor(objects []manifest.Object) []Hosted {
	return slices.DeleteFunc(HostedEngines(), func(engine Hosted) bool {
		return !slices.ContainsFunc(objects, func(object manifest.Object) bool {
			return engine.Reads(object) && engine.IsPolicy(object) && engine.CannotRun(object, objects) == ""
		})
	})
}

// EngineDefinedBy returns the engine whose kind a CustomResourceDefinition defines, or nil.
func EngineDefinedBy(definition manifest.Object) Engine {
	if definition.Role() != manifest.Definition {
		return nil
	}
	example := manifest.Object{Body: &unstructured.Unstructured{}}
	example.Body.SetGroupVersionKind(schema.GroupVersionKind{Group: definition.Text("spec", "group"), Version: "v1", Kind: definition.Text("spec", "names", "kind")})
	return EngineOf(example)
}

// WhyUnenforceable says why no hosted engine can put an object in force, or returns "".
func WhyUnenforceable(object manifest.Object, among []manifest.Object) string {
	if engine, isHosted := EngineOf(object).(Hosted); isHosted {
		return engine.CannotRun(object, among)
	}
	return ""
}

// ReadsCluster reports whether an object is a hosted engine's, and looks at other objects of the cluster.
func ReadsCluster(object manifest.Object) bool {
	engine, isHosted := EngineOf(object).(Hosted)
	return isHosted && engine.ReadsCluster(object)
}

// IsSameRule reports whether two violations are of one rule of a hosted engine.
func IsSameRule(one, other violation.Violation) bool {
	return one.Source == other.Source && slices.ContainsFunc(HostedEngines(), func(engine Hosted) bool {
		return strings.EqualFold(engine.Name(), string(one.Source)) && engine.SameRule(one.Rule, other.Rule)
	})
}

// Identity is equal for two objects that are one in a cluster. A custom object that names no namespace is given one when it is read,
// whether or not its kind has namespaces.
func Identity(object manifest.Object) string {
	namespace := object.Body.GetNamespace()
	if engine, isHosted := EngineOf(object).(Hosted); isHosted && !engine.IsNamespaced(object) {
		namespace = ""
	}
	return path.Join(object.GroupKind().String(), namespace, cmp.Or(object.Body.GetName(), object.Body.GetGenerateName()))
}

// IsCopy reports whether two objects are one in a cluster, and say the same.
func IsCopy(one, other manifest.Object) bool {
	return Identity(one) == Identity(other) && reflect.DeepEqual(one.Body.Object["spec"], other.Body.Object["spec"])
}
