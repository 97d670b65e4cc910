package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodeimage"
)

const reportedCase = "fleet-agent-seccomp/as-reported"

func (b *bench) peerRows() []row {
	createKind := call{arguments: []string{b.kind, "create", "cluster", "--name", "gauntlet-bench", "--image", nodeimage.Reference(nodeVersion())}}
	deleteKind := call{arguments: []string{b.kind, "delete", "cluster", "--name", "gauntlet-bench"}}
	coldStart := b.coldVerdict()
	checkChart := []string{"gauntlet", "check", "chart", "--kubernetes", kubernetes, "-n", "app"}
	ours := func(c call) task {
		return b.onKept(func(record ledger.Record) task {
			own := c
			own.arguments = slices.Concat(c.arguments, []string{"--cluster", record.Name})
			return b.timed(own)
		})
	}
	theirs := func(c call) task {
		return b.onKept(func(record ledger.Record) task {
			c.kubeconfig = record.Kubeconfig
			return b.timed(c)
		})
	}
	return []row{
		{name: "cold verdict", sides: []side{
			{name: "gauntlet run", run: coldStart},
			{name: "kind, Chainsaw, delete", run: b.timed(createKind, b.chainsawTest("agent", "Passed  tests 1", "--skip-delete"), deleteKind), atMost: 1.0 / 5},
			{name: "a bare kube-apiserver", run: b.bareAPIServer, atMost: 1.1},
		}},
		{name: "100 cases", sides: []side{
			{name: "gauntlet run --cluster", run: ours(call{arguments: []string{"gauntlet", "run", "cases.yaml"}, says: "100 passed"})},
			{name: "Chainsaw", run: theirs(b.chainsawTest("cases", "Passed  tests 100")), atMost: 1.0 / 6},
			{name: "Chainsaw with no clean-up", run: theirs(b.chainsawTest("cases", "Passed  tests 100", "--skip-delete")), atMost: 1},
		}},
		{name: "wrong expectation", sides: []side{
			{name: "gauntlet run --cluster", run: ours(call{arguments: []string{"gauntlet", "run", "wrong.yaml"}, status: 1, says: "seccompProfile_restricted"})},
			{name: "Chainsaw", run: theirs(failing(b.chainsawTest("wrong", "Failed  tests 1", "--skip-delete"))), atMost: 1.0 / 50},
		}},
		{name: "one chart", sides: []side{
			{name: "gauntlet check --cluster", run: ours(call{arguments: checkChart, status: 1, says: "seccompProfile_restricted"})},
			{name: "gauntlet check", run: b.timed(call{arguments: checkChart, status: 1, says: "seccompProfile_restricted"}), atMost: 1.0 / 6},
		}},
		b.engineRow("Gatekeeper", "gatekeeper.yaml", 3),
		b.engineRow("Kyverno", "kyverno.yaml", 4),
		{name: "1,000 Deployments", sides: []side{
			{name: "gauntlet check", run: b.timed(checkMany(1000))},
			{name: "a cold verdict", run: coldStart, atMost: 3},
			{name: "kubectl, on a running cluster", run: b.onKept(b.createAndWait)},
		}},
		{name: "kind cluster", sides: []side{
			{name: "gauntlet up", run: b.untimedAfter(call{arguments: []string{"gauntlet", "up", "--provider", "kind"}, says: "Kept"}, call{arguments: []string{"gauntlet", "down"}})},
			{name: "kind create cluster --wait", run: b.untimedAfter(call{arguments: append(slices.Clone(createKind.arguments), "--wait", "2m"), says: "Ready after"}, deleteKind), atMost: 1},
		}},
	}
}

func (b *bench) coldVerdict() task {
	return b.timed(call{arguments: []string{"gauntlet", "run", reportedCase}, says: "1 passed"})
}

// engineRow compares a cold verdict under an engine's policy with one that needs no engine.
func (b *bench) engineRow(engine, policy string, atMost float64) row {
	plain := []string{"gauntlet", "check", "web.yaml", "--kubernetes", kubernetes, "-n", "app"}
	return row{name: "cold verdict with " + engine, sides: []side{
		{name: "gauntlet check --policy", run: b.timed(call{arguments: slices.Concat(plain, []string{"--policy", policy}), status: 1, says: strings.ToLower(engine) + "/read-only"})},
		{name: "gauntlet check", run: b.timed(call{arguments: plain, status: 1, says: "seccompProfile_restricted"}), atMost: atMost},
	}}
}

func (b *bench) chainsawTest(dir, says string, flags ...string) call {
	return call{arguments: append([]string{b.chainsaw, "test", dir, "--parallel", "32", "--no-color"}, flags...), says: says}
}

func failing(c call) call {
	c.status = 1
	return c
}

func checkMany(count int) call {
	return call{arguments: []string{"gauntlet", "check", manyFile(count), "--kubernetes", kubernetes, "-n", "app"}, status: 1, says: fmt.Sprintf("; %d unexpected violations", count)}
}

func (b *bench) untimedAfter(work, cleanUp call) task {
	return func(ctx context.Context) (cost, error) {
		measured, err := b.timed(work)(ctx)
		_, cleanUpErr := b.timed(cleanUp)(ctx)
		return measured, errors.Join(err, cleanUpErr)
	}
}

// createAndWait asks until every Deployment has a refusal in its status, which is quicker than kubectl wait.
func (b *bench) createAndWait(record ledger.Record) task {
	return func(ctx context.Context) (cost, error) {
		began := time.Now()
		_, _, err := b.run(ctx, call{arguments: []string{b.kubectl, "create", "-f", manyFile(1000)}, kubeconfig: record.Kubeconfig})
		for refused := 0; err == nil && refused < 1000; {
			var output []byte
			_, output, err = b.run(ctx, call{kubeconfig: record.Kubeconfig, arguments: []string{
				b.kubectl, "get", "deployments", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="ReplicaFailure")].reason}`,
			}})
			refused = len(bytes.Fields(output))
		}
		return cost{time: time.Since(began)}, err
	}
}
