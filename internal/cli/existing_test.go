package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAClusterOfYourOwnIsNeverAssumed(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	w := newWorkplace(t, map[string]string{"config": fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: production,
  clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: production, context: {cluster: c}}]}`, server.URL)})
	run := func(arguments string) finished {
		return w.finish(withEnv(w.command(strings.Fields(arguments)...), "KUBECONFIG="+w.path("config")))
	}
	const named = "run --provider existing --kubeconfig config --context production"
	for arguments, want := range map[string]string{
		"run --provider existing":                                 "both --kubeconfig and --context",
		"run --provider existing --kubeconfig config":             "both --kubeconfig and --context",
		"run --provider existing --context production":            "both --kubeconfig and --context",
		"run --provider existing --kubeconfig config --context p": `unknown context "p"`,
		"run --kubeconfig config --context production":            "add --provider existing",
		named + " --keep":                                         "--keep does not go with",
		"up --provider existing":                                  "is up already",
	} {
		w.Expect(run(arguments)).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring(want))), arguments)
	}
	w.Expect(requests.Load()).To(BeZero())
	w.Expect(run(named)).To(And(HaveField("Status", 3), HaveField("Stderr", ContainSubstring(`the context "production"`))))
}
