//go:build nodes

package runner_test

import (
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestNodesHelmsHooksRunToTheirEnd(t *testing.T) {
	const ready = "expect: {state: ready}"
	options := nodeOptions(t)
	options.Timeouts.StableFor = time.Second
	// On nodes, a CRD costs each case a cluster of its own.
	files := testenv.ReadFiles(t, filepath.Join("testdata", "hooked"))
	delete(files, "crds/gadgets.yaml")
	runChartTests(t, options, testenv.WriteFiles(t, files), map[string]chartTest{
		"completed": {
			"hooks: {pre-install: {}, post-install: {pod: true}}", ready,
			And(end(result.Pass, ""), workloads("Job/pre-install ready", "Pod/post-install ready", "Deployment/web ready")),
		},
		// The pod is Ready for longer than Steady before it fails.
		"failed":  {"hooks: {post-install: {pod: true, script: 'sleep 4; exit 3'}}", ready, stuckOn("exit code 3")},
		"denied":  {`hooks: {pre-install: {script: "` + denied + `; exit 1"}}`, ready, And(blockedBy("permissionDenied"), workloads("Job/pre-install blocked"))},
		"refused": {"hooks: {pre-install: {hostPID: true}}", ready, And(blockedBy("hostNamespaces"), workloads("Job/pre-install blocked"))},
	})
}
