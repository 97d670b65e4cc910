package gatekeeper

import (
	"errors"
	"regexp"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/product/launch"
)

const hostedVersion = "v3.23.0"

// Program is the release that runs beside a local API server.
func (Engine) Program() asset.Program {
	const module = "github.com/open-policy-agent/gatekeeper/v3"

	return asset.Program{
		Name: "gatekeeper", Version: hostedVersion, Image: "openpolicyagent/gatekeeper:" + hostedVersion,
		Module: module, ModuleSum: "h1:EsHlckoL94WFQu3Z59D12rdGuaDul0GSDBIFjuBGBCc=", Package: ".", VersionVariable: module + "/pkg/version.Version",
		Manifest: manifestOf(hostedVersion), ManifestPath: "deploy/gatekeeper.yaml",
	}
}

var neededPattern = regexp.MustCompile(`(?m)^kind: (?:Namespace|CustomResourceDefinition|\w+WebhookConfiguration)$`)

// Launch takes the definitions and the webhooks from the release's manifest.
func (Engine) Launch(request launch.Request) (launch.Plan, error) {
	objects, err := launch.Select(request.Manifest, neededPattern)
	for _, object := range objects {
		err = errors.Join(err, callOnLoopback(object, request))
	}
	return launch.Plan{
		Objects: objects,
		Env:     []string{"KUBECONFIG=" + request.Kubeconfig, "POD_NAMESPACE=" + gatekeeperNamespace, "POD_NAME=gatekeeper"},
		Flags: []string{
			"--debug-use-fake-pod", "--exempt-namespace=" + gatekeeperNamespace,
			"--host=127.0.0.1", "--port=" + request.Port, "--health-addr=0", "--cert-dir=" + request.Dir, "--disable-cert-rotation",
			"--operation=webhook", "--operation=status", "--operation=generate", "--operation=mutation-webhook", "--operation=mutation-status",
			// Policies of the API server's would refuse first, and under another name.
			"--default-create-vap-for-templates=false", "--default-create-vap-binding-for-constraints=false",
			"--disable-opa-builtin=http.send", "--disable-opa-builtin=net.lookup_ip_addr", "--enable-external-data=false",
			// Metrics cannot be turned off, and the default backend listens on every address. This one waits a year before it sends.
			"--metrics-backend=opentelemetry", "--otlp-endpoint=127.0.0.1:1", "--otlp-metric-interval=8760h",
		},
	}, err
}

// callOnLoopback points a configuration's webhooks at the process, and makes a failed call fail the request.
func callOnLoopback(configuration manifest.Object, request launch.Request) error {
	const longestCallSeconds = 30

	if configuration.Role() != manifest.Callout {
		return nil
	}
	// The two kinds of configuration have these fields in common.
	typed, err := manifest.Decode[admissionv1.ValidatingWebhookConfiguration](configuration)
	if err != nil {
		return err
	}
	for i := range typed.Webhooks {
		webhook := &typed.Webhooks[i]
		webhook.ClientConfig = admissionv1.WebhookClientConfig{
			URL: new("https://127.0.0.1:" + request.Port + *webhook.ClientConfig.Service.Path), CABundle: request.Authority,
		}
		webhook.FailurePolicy = new(admissionv1.Fail)
		webhook.TimeoutSeconds = new(int32(longestCallSeconds))
	}
	configuration.Body.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
	return err
}
