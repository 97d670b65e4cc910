package kyverno

import (
	"cmp"
	"context"
	_ "embed"
	"path"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product/launch"
)

const (
	hostedVersion = "v1.19.1"
	namespace     = "kyverno"
)

// Program is the release of Kyverno's admission controller that runs beside a local API server.
func (Engine) Program() asset.Program {
	const (
		module       = "github.com/kyverno/kyverno"
		manifestPath = "config/install-latest-testing.yaml"
	)
	return asset.Program{
		Name: "kyverno", Version: hostedVersion, Image: "reg.kyverno.io/kyverno/kyverno:" + hostedVersion,
		Module: module, ModuleSum: "h1:/MkgFii3/VlQfKR1JpC9tVwNNVNQTt2S4U6qCsafsTU=", Package: "./cmd/kyverno", VersionVariable: module + "/pkg/version.BuildVersion",
		ManifestPath: manifestPath,
		Manifest: asset.File{
			URL:        "https://raw.githubusercontent.com/kyverno/kyverno/" + hostedVersion + "/" + manifestPath,
			SHA256:     "9210d65d28bce9eb969dd10c158153d7d675662f7550275b125c8693b068bc2e",
			MirrorPath: path.Join("kyverno", hostedVersion, path.Base(manifestPath)),
		},
	}
}

// neededPattern matches Kyverno's settings, and the definitions that its admission controller watches.
var neededPattern = regexp.MustCompile(`(?m)^kind: (?:Namespace|ConfigMap)$|` +
	`^  name: (?:(?:cluster|\w*(?:validating|mutating|generating))?policies|policyexceptions|globalcontextentries|updaterequests)\.(?:policies\.)?kyverno\.io$`)

//go:embed objects.yaml.tmpl
var objectsTemplate string

// Launch takes the definitions and the default settings from the release's manifest. Kyverno registers its own webhooks.
func (Engine) Launch(request launch.Request) (launch.Plan, error) {
	objects, err := launch.Select(request.Manifest, neededPattern)
	if err != nil {
		return launch.Plan{}, err
	}
	for _, object := range objects {
		dropStatusSchemas(object)
	}
	own, err := manifest.Render("Kyverno's objects", objectsTemplate, struct{ Cert, Key, Authority, Now string }{
		string(request.Serving.Cert), string(request.Serving.Key), string(request.Authority), time.Now().Format(time.RFC3339),
	})
	return launch.Plan{
		Objects: slices.Concat(objects, own),
		Env: []string{
			"KYVERNO_NAMESPACE=" + namespace, "KYVERNO_POD_NAME=kyverno", "KYVERNO_SVC=kyverno-svc", "INIT_CONFIG=kyverno", "METRICS_CONFIG=kyverno-metrics",
			"KYVERNO_SERVICEACCOUNT_NAME=kyverno-admission-controller", "KYVERNO_ROLE_NAME=kyverno:admission-controller", "KYVERNO_DEPLOYMENT=kyverno-admission-controller",
		},
		Flags: append([]string{
			"--kubeconfig=" + request.Kubeconfig, "--clientRateLimitQPS=2000", "--clientRateLimitBurst=2000", "--disableLogColor",
			"--serverIP=127.0.0.1:" + request.Port, "--webhookServerHost=127.0.0.1", "--webhookServerPort=" + request.Port, "--webhookTimeout=30",
			"--disableCertManagerController", "--caSecretName=authority", "--tlsSecretName=serving",
			// By default two servers of metrics listen on every address. The first starts even when metrics are disabled.
			"--disableMetrics", "--metricsHost=127.0.0.1", "--metricsPort=0", "--controllerRuntimeMetricsAddress=0",
			"--admissionReports=false", "--omitEvents=PolicyApplied,PolicySkipped,PolicyViolation,PolicyError",
			// Policies of the API server's would refuse first, and under another name.
			"--generateValidatingAdmissionPolicy=false", "--generateMutatingAdmissionPolicy=false",
			"--httpAllowlist=https://nowhere.invalid", "--httpBlocklist=0.0.0.0/0,::/0",
		}, exceptionFlags(request.Policies)...),
	}, err
}

// dropStatusSchemas lets a definition take any status. Only Kyverno writes that, and its schema is half of what the server must digest.
func dropStatusSchemas(definition manifest.Object) {
	versions, _, _ := unstructured.NestedFieldNoCopy(definition.Body.Object, "spec", "versions")
	list, _ := versions.([]any)
	for _, version := range list {
		fields, _ := version.(map[string]any)
		anything := map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
		_ = unstructured.SetNestedField(fields, anything, "schema", "openAPIV3Schema", "properties", "status") // every version has a schema
	}
}

// exceptionFlags turns exceptions on, as they are not by default, if some came with the policies. Exceptions that come later count only
// in the same namespace, or anywhere if these are in several.
func exceptionFlags(policies []manifest.Object) []string {
	var namespaces []string
	for _, object := range policies {
		if object.Body.GetKind() == "PolicyException" {
			namespaces = sorted.Set(namespaces, []string{cmp.Or(object.Namespace(), "default")})
		}
	}
	switch len(namespaces) {
	case 0:
		return nil
	case 1:
		return []string{"--enablePolicyException", "--exceptionNamespace=" + namespaces[0]}
	default:
		return []string{"--enablePolicyException", "--exceptionNamespace=*"}
	}
}

// brokenPolicy has a rule that does nothing, which Kyverno refuses.
const brokenPolicy = `{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "gauntlet-probe"},
"spec": {"rules": [{"name": "none", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}}]}}`

// Answers sends a policy that Kyverno must refuse.
func (Engine) Answers(ctx context.Context, client *kube.Client) error {
	return client.MustBeDenied(ctx, "/apis/kyverno.io/v1/clusterpolicies", brokenPolicy, "validate-policy.kyverno.svc")
}
