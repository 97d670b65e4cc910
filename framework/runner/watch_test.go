package runner_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

// forgetful is a real cluster, on which the first watch of each resource shows nothing and then expires.
type forgetful struct {
	cluster.Provider
	// expire ends those watches, and expired has their paths.
	expire  chan struct{}
	expired *sync.Map
}

type forgetfulCluster struct {
	cluster.Cluster
	forgetful forgetful
}

func (f forgetful) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	started, err := f.Provider.Start(ctx, spec)
	return forgetfulCluster{started, f}, err
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func (c forgetfulCluster) RESTConfig() *rest.Config {
	const expiry = `{"type": "ERROR", "object": {"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Expired", "code": 410}}`
	config := c.Cluster.RESTConfig()
	config.Wrap(func(server http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			// The watches have by then missed the creation of the workloads.
			if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/jobs") {
				defer close(c.forgetful.expire)
			}
			if !request.URL.Query().Has("watch") {
				return server.RoundTrip(request)
			}
			if _, isLater := c.forgetful.expired.LoadOrStore(request.URL.Path, true); isLater {
				return server.RoundTrip(request)
			}
			<-c.forgetful.expire
			header := http.Header{"Content-Type": {"application/json"}}
			return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(expiry))}, nil
		})
	})
	return config
}

func TestWhatAnExpiredWatchMissedIsStillSeen(t *testing.T) {
	g := NewWithT(t)
	options := localOptions(t)
	provider := forgetful{options.Provider, make(chan struct{}), &sync.Map{}}
	options.Provider = provider
	path := writeScenario(t, "{kubernetes: '1.30', profile: baseline}", map[string]string{
		"app": workload("Deployment", "", "hostPID: true, ") + workload("Job", "", ""),
	})
	outcome := runPlan(t, planOf(t, path, scenariofile.Overrides{}), options)["app"]
	g.Expect(provider.expire).To(BeClosed())
	g.Expect(outcome).To(And(end(result.Fail, "1 unexpected violation"), workloads("Deployment/w blocked", "Job/w admitted")))
}
