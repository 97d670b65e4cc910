package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// slack allows for noise, where ten times the input may take ten times as long.
const slack = 1.1

func (b *bench) scaleRows() []row {
	tenfold := func(name, large, small string, callFor func(tenths int) call) row {
		weighed := func(tenths int) task {
			c := callFor(tenths)
			c.weigh = true
			return b.timed(c)
		}
		return row{name: name, sides: []side{{name: large, run: weighed(10)}, {name: small, run: weighed(1), atMost: 10 * slack}}}
	}
	workloads := tenfold("scale of check", "10,000 Deployments", "1,000", func(tenths int) call { return checkMany(1000 * tenths) })
	workloads.sides = append(workloads.sides, side{name: "a cold verdict", run: b.coldVerdict(), atMost: 12})
	impact := tenfold("scale of impact", "10,000 Deployments with 3 pods each", "1,000", func(tenths int) call {
		return call{arguments: []string{"gauntlet", "impact", dumpFile(1000 * tenths), "--kubernetes", kubernetes}, status: 1, says: fmt.Sprintf("%d of %d workloads", 100*tenths, 1000*tenths)}
	})
	impact.once = true
	impact.hasNoMemoryTarget = true
	return []row{
		workloads,
		impact,
		tenfold("scale of report", "5,000 cells", "500", func(tenths int) call {
			return call{arguments: []string{"gauntlet", "report", fmt.Sprint("cells-", 500*tenths), "--artifacts", "page"}, says: fmt.Sprint(500*tenths, " passed")}
		}),
		tenfold("scale of triage", "100 MB", "10 MB", func(tenths int) call {
			return call{arguments: []string{"gauntlet", "triage", fmt.Sprint("log-", 10*tenths)}, says: "\n3 violations"}
		}),
		{name: "vm", once: true, sides: []side{
			{name: "to its first verdict", run: b.timed(call{arguments: []string{"gauntlet", "run", "root-image/as-reported", "--provider", "vm"}, says: "1 passed"})},
		}},
	}
}

func dumpFile(deployments int) string {
	return fmt.Sprintf("dump-%d.json", deployments)
}

// writeDump writes a cluster with twenty Deployments in each namespace, of which one in ten is refused. Each has a ReplicaSet and three pods.
func writeDump(path string, deployments int) error {
	const (
		namespace = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team-%d"}}`
		metadata  = `"metadata": {"name": %q, "namespace": "team-%d", "ownerReferences": [%s]}`
		owner     = `{"apiVersion": "apps/v1", "kind": %q, "name": %q, "uid": "1", "controller": true}`
		podSpec   = `{"containers": [{"name": "app", "image": "example.invalid/app:%d", "env": [{"name": "NOTE", "value": %q}], "securityContext": ` +
			`{"runAsNonRoot": %t, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}}]}`
		workload = `{"apiVersion": "apps/v1", "kind": %q, %s, "spec": {"template": {"spec": %s}}}`
	)
	var items []string
	for i := range deployments {
		name := fmt.Sprint("web-", i)
		spec := fmt.Sprintf(podSpec, i, strings.Repeat("text ", 400), i%10 != 0)
		if i%20 == 0 {
			items = append(items, fmt.Sprintf(namespace, i/20))
		}
		items = append(items,
			fmt.Sprintf(workload, "Deployment", fmt.Sprintf(metadata, name, i/20, ""), spec),
			fmt.Sprintf(workload, "ReplicaSet", fmt.Sprintf(metadata, name, i/20, fmt.Sprintf(owner, "Deployment", name)), spec))
		for replica := range 3 {
			own := fmt.Sprintf(metadata, fmt.Sprint(name, "-", replica), i/20, fmt.Sprintf(owner, "ReplicaSet", name))
			items = append(items, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", %s, "spec": %s}`, own, spec))
		}
	}
	return os.WriteFile(path, []byte(`{"apiVersion": "v1", "kind": "List", "items": [`+strings.Join(items, ",\n")+"]}"), 0o600)
}

// writeLog writes a container's log in which one line in a hundred has a refusal, and one an AVC.
func writeLog(path string, megabytes int) error {
	const (
		margin  = "2025-06-02T10:12:48.390114752Z stderr F "
		plain   = margin + `{"level":"info","msg":"reconciled","controller":"policy","request":"app/site-%d","took":"12ms"}` + "\n"
		refusal = margin + `{"level":"error","error":"pods \"web-%d\" is forbidden: violates PodSecurity \"restricted:latest\": ` +
			`runAsNonRoot != true (pod or container \"web\" must set securityContext.runAsNonRoot=true)"}` + "\n"
		denial = margin + `type=AVC msg=audit(1718102260.731:%d): avc:  denied  { read open } for  pid=61 comm="web" name="key" ` +
			"scontext=system_u:system_r:container_t:s0 tcontext=system_u:object_r:cert_t:s0 tclass=file permissive=0\n"
	)
	var log []byte
	for line := 0; len(log) < megabytes<<20; line++ {
		log = fmt.Appendf(log, cmp.Or(map[int]string{0: refusal, 50: denial}[line%100], plain), line)
	}
	return os.WriteFile(path, log, 0o600)
}

func writeCells(dir string, count int) error {
	cells := make([]result.Result, count)
	for i := range cells {
		cell := result.Result{Scenario: fmt.Sprint("s", i/50), Case: "c", Provider: "local", Kubernetes: fmt.Sprintf("1.%d.0", 25+i%10), Profiles: []string{fmt.Sprint("p", i%50/10)}}
		cell.ID = fmt.Sprintf("%s/c@%d", cell.Scenario, i)
		cell.Verdict = result.Pass
		cell.State = result.Blocked
		cell.Violations = []violation.Violation{{Source: violation.PSA, Rule: "runAsNonRoot", Workload: "app/Deployment/web", Message: strings.Repeat("text ", 100)}}
		cells[i] = cell
	}
	content, err := json.Marshal(resultfile.New(cells))
	return errors.Join(err, os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "results.json"), content, 0o600))
}
