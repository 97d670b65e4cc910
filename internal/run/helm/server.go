package helm

import (
	"context"
	"net/http"
	"slices"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// server is the cluster as Helm reads it during one action. Helm's default would be the user's current context.
type server struct {
	config    *rest.Config
	discovery discovery.CachedDiscoveryInterface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
	// claimed are the API versions that the templates are told of, although the server lacks them.
	claimed []string
}

func connect(ctx context.Context, config *rest.Config) (*server, error) {
	s := &server{config: rest.CopyConfig(config)}
	// Helm's requests have no context.
	s.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return boundTransport{ctx: ctx, next: next} })
	asked, err := discovery.NewDiscoveryClientForConfig(s.config)
	if err != nil {
		return nil, err
	}
	s.discovery = memory.NewMemCacheClient(asked)
	s.mapper = restmapper.NewDeferredDiscoveryRESTMapper(s.discovery)
	return s, nil
}

type boundTransport struct {
	ctx  context.Context
	next http.RoundTripper
}

func (t boundTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return t.next.RoundTrip(request.WithContext(t.ctx))
}

func (s *server) ToRESTConfig() (*rest.Config, error) {
	return rest.CopyConfig(s.config), nil
}

func (s *server) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return claiming{s.discovery, s.claimed}, nil
}

// claiming adds API versions to the answer from which Helm learns a cluster's capabilities.
type claiming struct {
	discovery.CachedDiscoveryInterface
	claimed []string
}

func (c claiming) ServerGroupsAndResources() ([]*metav1.APIGroup, []*metav1.APIResourceList, error) {
	groups, resources, err := c.CachedDiscoveryInterface.ServerGroupsAndResources()
	for _, version := range c.claimed {
		groups = append(slices.Clip(groups), &metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: version}}})
	}
	return groups, resources, err
}

func (s *server) ToRESTMapper() (meta.RESTMapper, error) {
	return s.mapper, nil
}

func (*server) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(api.Config{}, nil)
}

func (s *server) capabilities() (*common.Capabilities, error) {
	version, err := s.discovery.ServerVersion()
	if err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}
	capabilities.APIVersions, err = action.GetVersionSet(s.discovery)
	return capabilities, err
}

// awaitKinds allows for discovery lagging behind a definition that is established. A kind that never shows is reported
// by whatever uses it.
func (s *server) awaitKinds(ctx context.Context, objects []manifest.Object) {
	ctx, cancel := context.WithTimeout(ctx, timeout.Config{}.WithDefaults().CatchUp)
	defer cancel()
	for _, object := range objects {
		if object.Role() == manifest.Definition {
			kind := schema.GroupKind{Group: object.Text("spec", "group"), Kind: object.Text("spec", "names", "kind")}
			_ = timeout.Poll(ctx, func(context.Context) error {
				_, err := s.mapper.RESTMapping(kind)
				if err != nil {
					s.mapper.Reset()
				}
				return err
			})
		}
	}
}
