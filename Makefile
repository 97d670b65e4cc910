GOLANGCI_LINT := go tool -modfile=hack/tools/go.mod golangci-lint
# Its summary lists the tests that were skipped, and why. make lint runs go vet.
GOTESTSUM := go tool -modfile=hack/gotestsum/go.mod gotestsum --format-hide-empty-pkg
# Ginkgo allows no other count than 1, which also keeps Go from reusing a result that rests on programs it cannot see.
TEST_FLAGS := -count=1 -vet=off -timeout=60m
GO_TEST := go test $(TEST_FLAGS)

.PHONY: build install dist run docs test test-unit test-race test-versions test-nodes test-nodes-gatekeeper test-nodes-scenarios test-nodes-library test-guest test-cgroup-v2 test-nightly test-online lint bench pins

build:
	go build -o bin/gauntlet ./cmd/gauntlet

install:
	go install ./cmd/gauntlet
	ln -sf gauntlet "$$(dirname "$$(go list -f '{{.Target}}' ./cmd/gauntlet)")/kubectl-gauntlet"

# VERSION defaults to what git describes, and PLATFORMS to all four.
dist:
	hack/dist

run: build
	bin/gauntlet run $(ARGS)

test:
	$(GOTESTSUM) -- $(TEST_FLAGS) -skip '^TestNightly' ./...

# These start no cluster, so Go may reuse their results.
test-unit:
	$(GOTESTSUM) --hide-summary=skipped -- -short -vet=off ./framework/... ./internal/... ./scenarios ./suites

docs:
	GAUNTLET_UPDATE_DOCS=1 $(GO_TEST) -run '^TestTheReferenceOfCommandsIsCurrent$$' ./internal/cli

test-race:
	GOFLAGS=-race $(MAKE) test

# Starts every minor of Kubernetes that can be had, which takes about 250 MB of cache each.
test-versions:
	$(GO_TEST) -tags=versions -run=TestEveryVersion -v ./framework/runner

# These need root. A sandbox runs one package at a time, and two run at once, since much of their time is waiting.
IN_SANDBOX := hack/sandbox $(GO_TEST) -p 1 -tags=nodes

test-nodes:
	$(MAKE) --jobs=2 --output-sync test-nodes-library test-nodes-gatekeeper test-nodes-scenarios

# The real Gatekeeper goes through the command. Its other cases on kind are in test-nightly.
test-nodes-gatekeeper:
	hack/sandbox gauntlet run gatekeeper-ready/as-reported --provider kind --stable-for 4s

test-nodes-scenarios:
	$(IN_SANDBOX) -run '^TestNodes' ./suites -ginkgo.label-filter='!gatekeeper-ready'

test-nodes-library:
	$(IN_SANDBOX) -run '^TestNodes' ./internal/cli ./internal/prove/cisaudit ./internal/provider/kind ./internal/provider/rke2 ./internal/run/image ./framework/runner

test-guest:
	$(IN_SANDBOX) -run '^TestGuest' ./internal/cli ./internal/provider/vm/... ./framework/runner

test-cgroup-v2:
	go run ./hack/cgroupv2
	hack/sandbox go test -count=1 -vet=off -timeout=3h -tags=nodes -v ./hack/cgroupv2

# This one needs a network and an engine. ARGS may be -only=PART.
test-online: build
	go run ./hack/online $(ARGS)

test-nightly: test-versions test-cgroup-v2
	hack/sandbox gauntlet run gatekeeper-ready --provider kind --parallel 1
	hack/sandbox gauntlet run gatekeeper-openshift-scc/as-reported gatekeeper-openshift-scc/nonroot-with-seccomp --provider vm --kubernetes 1.34
	hack/sandbox gauntlet run gatekeeper-ready/as-reported --profile selinux,restricted
	hack/sandbox gauntlet run default-account-token --profile selinux,cis,restricted
	hack/sandbox gauntlet run fleet-agent-seccomp/hardened-later-on-a-node --provider vm --stand-ins
	$(IN_SANDBOX) -run '^TestNodes' ./internal/provider/nodeimage ./hack
	$(IN_SANDBOX) -run '^TestNightly' ./internal/cli ./internal/provider/kind ./internal/workflow/repro ./framework/runner
	$(IN_SANDBOX) -run '^TestSELinuxSuite' ./suites

pins:
	go run ./hack/pins

lint:
	go vet -tags=versions,nodes ./...
	$(GOLANGCI_LINT) run
	go tool -modfile=hack/actionlint/go.mod actionlint .github/workflows/*.yaml

# Chainsaw 0.2.12 builds with no later Go. ARGS may be -only=PATTERN and -runs=N.
bench:
	GOTOOLCHAIN=go1.25.5 go -C hack/chainsaw build -o ../../bin/ github.com/kyverno/chainsaw
	go build -o bin/ sigs.k8s.io/kind ./hack/bench
	hack/sandbox bin/bench $(ARGS)
