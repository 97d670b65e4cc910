package cli

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// worksChart is a server behind a Service, with a test that asks it.
func worksChart() map[string]string {
	const pod = `
      terminationGracePeriodSeconds: 1
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: app
          image: gauntlet.invalid/toolbox:1000
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}`
	return map[string]string{
		"web/Chart.yaml":  "{apiVersion: v2, name: web, version: 1.2.3}",
		"web/values.yaml": "{replicas: 1, testPort: 80}",
		"web/templates/web.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{.Values.replicas}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:` + pod + `
          command: [bash, -c, "echo listening on :8080; exec serve 8080"]
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, name: http, targetPort: 8080}, {port: 81, name: shut}]}}
{{if .Values.extra}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}
{{end}}`,
		"web/templates/test.yaml": `
apiVersion: batch/v1
kind: Job
metadata: {name: test, annotations: {helm.sh/hook: test}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never` + pod + `
          command: [bash, -c, "echo >/dev/tcp/web/{{.Values.testPort}}"]`,
	}
}

const worksHeader = `
apiVersion: gauntlet/v1
kind: Scenario
name: s
deploy: [{name: web, chart: web, namespace: app}]
cases:`

func TestAssertionsFollowAnUpgradeAndARollback(t *testing.T) {
	files := worksChart()
	files["s.yaml"] = worksHeader + `
  - name: right
    steps:
      - assert: {object: app/Deployment/web, has: {spec: {replicas: 1}}}
      - deploy: [{name: web, values: {replicas: 2, extra: true}}]
      - assert: {objects: app/Pod, selector: app=web, count: 2, cel: object.spec.securityContext.runAsNonRoot}
      - assert: {object: app/ConfigMap/extra}
      - {name: back to the first, rollback: web, expect: {state: admitted}}
      - absent: {object: app/ConfigMap/extra}
      - probe: {object: app/Deployment/web, field: .spec.replicas, matches: ^1$}
      - rollback: {release: web, revision: 2}
      - assert: {object: app/ConfigMap/extra}
  - {name: differs, steps: [{name: three replicas, assert: {object: app/Deployment/web, has: {spec: {replicas: 3}}, timeout: 1s}}]}
  - {name: picks-nothing, steps: [{assert: {objects: app/Pod, selector: app=wbe, cel: "true", timeout: 1s}}]}
  - {name: is-there, steps: [{absent: {objects: app/Service, timeout: 1s}}]}
  - {name: mistyped, steps: [{absent: {object: app/Servise/web, timeout: 1s}}]}
  - {name: elsewhere, steps: [{absent: {objects: ap/Service, timeout: 1s}}]}
  - {name: no-match, steps: [{probe: {object: app/Deployment/web, field: .spec.replicas, matches: ^2$, timeout: 1s}}]}
  - {name: needs-a-node, steps: [{absent: {objects: app/Pod, has: {status: {phase: Failed}}}}]}
`
	w := newWorkplace(t, files)
	w.Expect(w.run("run", "s.yaml", "--provider=local")).To(ends(1, "step 6:     pass: back to the first"))
	failsWith := func(reason string) OmegaMatcher {
		return And(HaveField("Verdict", result.Fail), HaveField("Reason", MatchRegexp(reason)))
	}
	w.Expect(w.results()).To(HaveExactElements(
		HaveField("Verdict", result.Pass),
		failsWith(`^step 2 \(three replicas\): app/Deployment/web: .*spec.replicas is 1, and should be 3`),
		failsWith("app/Pod with app=wbe: .*there is no such object"),
		failsWith("web exists"),
		failsWith("check the kind"),
		failsWith("check the namespace"),
		failsWith(`"1" does not match`),
		HaveField("Verdict", result.Skip),
	))
}
