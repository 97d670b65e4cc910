package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

// deployment is refused for its seccomp profile alone. The name is in its pod too, so that no two are judged as one.
const deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers:
        - name: app
          image: example.invalid/app:1
          args: [%[1]s]
          securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

const (
	scenarioHeader = "apiVersion: gauntlet/v1\nkind: Scenario\nname: bench\ncluster: {kubernetes: \"" + kubernetes + "\"}\ncases:\n"
	scenarioCase   = "  - {name: c%[1]d, deploy: [{manifest: web.yaml, namespace: c%[1]d}], expect: {violations: [{source: psa, rule: %[2]s}]}}\n"
)

// chainsawTest waits for a controller's event, which is the first sign of a refusal.
const chainsawTest = `apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: %s}
spec:
  namespaceTemplate:
    metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}
  steps:
    - try:
        - apply: {file: %s}
        - assert:
            resource: {apiVersion: v1, kind: Event, reason: FailedCreate, "(contains(message, '%s'))": true}
`

// These policies refuse the deployment too.
const (
	gatekeeperPolicy = `apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: readonly}
spec:
  crd: {spec: {names: {kind: ReadOnly}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package readonly
        violation[{"msg": "the root must be read-only"}] {
          container := input.review.object.spec.containers[_]
          not container.securityContext.readOnlyRootFilesystem
        }
---
{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: ReadOnly, metadata: {name: read-only}}
`
	kyvernoPolicy = `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: read-only}
spec:
  rules:
    - name: root
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        failureAction: Enforce
        pattern: {spec: {containers: [{securityContext: {readOnlyRootFilesystem: true}}]}}
`
)

func manyFile(count int) string {
	return fmt.Sprintf("deployments-%d.yaml", count)
}

func (b *bench) writeInputs() error {
	agent, err := agentManifest()
	files := map[string]string{
		"web.yaml":                   fmt.Sprintf(deployment, "web"),
		"gatekeeper.yaml":            gatekeeperPolicy,
		"kyverno.yaml":               kyvernoPolicy,
		"cases.yaml":                 scenarioHeader,
		"wrong.yaml":                 scenarioHeader + fmt.Sprintf(scenarioCase, 0, "privileged"),
		"wrong/chainsaw-test.yaml":   fmt.Sprintf(chainsawTest, "wrong", "../web.yaml", "privileged"),
		"agent/chainsaw-test.yaml":   fmt.Sprintf(chainsawTest, "agent", "agent.yaml", "seccompProfile"),
		"agent/agent.yaml":           agent,
		"chart/Chart.yaml":           "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"chart/templates/web.yaml":   fmt.Sprintf(deployment, `"{{ .Release.Name }}"`),
		"chart/templates/other.yaml": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}\n---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}\n",
	}
	for i := range 100 {
		files["cases.yaml"] += fmt.Sprintf(scenarioCase, i, "seccompProfile_restricted")
		files[fmt.Sprintf("cases/c%d/chainsaw-test.yaml", i)] = fmt.Sprintf(chainsawTest, fmt.Sprint("c", i), "../../web.yaml", "seccompProfile")
	}
	for _, count := range []int{1000, 10000} {
		documents := make([]string, count)
		for i := range documents {
			documents[i] = fmt.Sprintf(deployment, fmt.Sprint("web-", i))
		}
		files[manyFile(count)] = strings.Join(documents, "---\n")
	}
	path := func(name string) string { return filepath.Join(b.dir, name) }
	for name, content := range files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path(name)), 0o700), os.WriteFile(path(name), []byte(content), 0o600))
	}
	err = errors.Join(err, writeDump(path(dumpFile(1000)), 1000), writeDump(path(dumpFile(10000)), 10000))
	return errors.Join(err, writeLog(path("log-10"), 10), writeLog(path("log-100"), 100), writeCells(path("cells-500"), 500), writeCells(path("cells-5000"), 5000))
}

// agentManifest has the reported case's own objects, for Chainsaw to put in its namespace.
func agentManifest() (string, error) {
	builtIn, err := scenarios.BuiltIn()
	if err != nil {
		return "", err
	}
	selected, selectErr := scenariofile.Select(builtIn, []string{reportedCase})
	cases, err := scenariofile.Resolve(selected, scenariofile.Overrides{})
	if err = errors.Join(selectErr, err); err != nil {
		return "", err
	}
	var documents []string
	for _, object := range cases[0].Steps[0].Objects() {
		if object.Role() != manifest.Namespace {
			object.Body.SetNamespace("")
			content, marshalErr := object.Body.MarshalJSON()
			documents = append(documents, string(content))
			err = errors.Join(err, marshalErr)
		}
	}
	return strings.Join(documents, "\n---\n"), err
}
