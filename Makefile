GOLANGCI_LINT := go tool -modfile=hack/tools/go.mod golangci-lint
# Ginkgo allows no other count than 1, which also keeps Go from reusing a result that rests on programs it cannot see.
GO_TEST := go test -count=1 -timeout=30m

.PHONY: build install run test test-versions test-nodes lint

build:
	go build -o bin/gauntlet ./cmd/gauntlet

install:
	go install ./cmd/gauntlet

run: build
	bin/gauntlet run $(ARGS)

test:
	$(GO_TEST) ./...

# Starts every minor of Kubernetes that can be had, which takes about 250 MB of cache each.
test-versions:
	$(GO_TEST) -tags=versions -run=TestEveryVersion -v ./framework/runner

# Needs root. One package runs at a time, since each starts clusters. Gatekeeper's cases go through the command.
test-nodes:
	hack/sandbox gauntlet run gatekeeper-ready --provider kind --strict
	hack/sandbox $(GO_TEST) -p 1 -tags=nodes -run '^TestNodes' ./suites -ginkgo.label-filter='!gatekeeper-ready'
	hack/sandbox $(GO_TEST) -p 1 -tags=nodes -run '^TestNodes' ./cmd/... ./framework/... ./hack

lint:
	go vet -tags=versions,nodes ./...
	$(GOLANGCI_LINT) run
