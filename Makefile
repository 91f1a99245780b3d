# Extra flags for go test, such as TESTFLAGS='-race -v'.
TESTFLAGS ?=
GOTEST ?= go test
# A folder of charts for the demo, in place of the sample.
CHARTS ?=
# How long each fuzz target runs.
FUZZTIME ?= 10m
# A release's version, such as v0.1.0; its manager's image; and where its files will be downloaded from.
VERSION ?=
IMAGE ?= ghcr.io/reeve-dev/reeve:$(VERSION)
DOWNLOADS ?= https://github.com/reeve-dev/reeve/releases/download/$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist/$(VERSION)
# With false, the host's CLI is built as `make build` does it, from the same build cache.
PORTABLE ?= true

.PHONY: sandbox fuzz vulncheck release build test test-corpus demo e2e chaos bench bench-chaos soak lint generate

build:
	go build -o bin/ ./cmd/...
	ln -sf reeve bin/kubectl-reeve
	ln -sf reeve bin/kubectl_complete-reeve

# Most tests wait for a control plane, so more of them than cores can run at once.
test:
	$(GOTEST) -timeout 30m -parallel 6 $(TESTFLAGS) ./...

# Just the tests that cover more with REEVE_CORPUS set.
test-corpus:
	$(GOTEST) -timeout 30m -parallel 6 $(TESTFLAGS) ./catalog ./controllers/catalog ./controllers/volume/plan
	$(GOTEST) -timeout 30m -parallel 6 $(TESTFLAGS) -run Every ./test/integration

demo: build
	go build -o bin/demo ./test/demo
	bin/demo $(if $(CHARTS),--charts "$(CHARTS)")

# The demo's cluster with no Catalog, for the tutorials.
sandbox: build
	go build -o bin/demo ./test/demo
	bin/demo --empty

# With KUBECONFIG set the suite runs on that cluster, and the tests that need the lab's own node are left out.
e2e:
	$(GOTEST) -tags e2e -p 1 -timeout 25m -count=1 $(TESTFLAGS) $(if $(KUBECONFIG),,./test/operator ./test/lab/node ./test/lab/volume ./test/e2e/rollout ./test/e2e/adoption ./test/e2e/chaos ./test/e2e/dashboard) ./test/e2e

# Every planted bug, 20 runs of the sound operator, the manager's death in each fault, and a shared operator.
chaos:
	mkdir -p bin/reports
	go test -tags e2e -timeout 0 -count=1 -v ./test/e2e/chaos -full -reports $(CURDIR)/bin/reports
	go test -tags e2e,sharedoperator -timeout 0 -count=1 -v -run SharedOperator ./test/e2e/chaos

# One package at a time, so that none disturbs another. BENCHFLAGS go to test/bench, such as '-rest 1m -teams 50'.
bench:
	go test -timeout 0 -run '^$$' -bench . -benchtime 1x ./test/bench -chart $(CURDIR)/docs/fleet.svg $(BENCHFLAGS)
	go test -p 1 -run '^$$' -bench . -benchtime 3x ./test/integration/...
	go test -p 1 -run '^$$' -bench . ./catalog/... ./controllers/...
	$(if $(REEVE_CORPUS),$(MAKE) bench-chaos)

# CloudNativePG's default suite and sweep, on the lab's node. SUITE picks one of the two.
bench-chaos:
	mkdir -p bin/reports
	go test -tags e2e,cloudnativepg -timeout 0 -v -run '^$$' -bench 'CloudNativePG/$(SUITE)' -benchtime 1x ./test/e2e/chaos -reports $(CURDIR)/bin/reports

# SOAKFLAGS are such as '-duration 5m -seed 2'.
soak:
	go test -tags soak -timeout 0 -count=1 -v ./test/soak $(SOAKFLAGS)

fuzz:
	go test -run '^$$' -fuzz FuzzMerge -fuzztime $(FUZZTIME) ./catalog/crd
	go test -run '^$$' -fuzz FuzzUnion -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./catalog/crd
	go test -run '^$$' -fuzz FuzzCatalog -fuzztime $(FUZZTIME) ./catalog/olm
	go test -run '^$$' -fuzz FuzzRelease -fuzztime $(FUZZTIME) ./catalog
	go test -run '^$$' -fuzz FuzzSettings -fuzztime $(FUZZTIME) ./catalog
	go test -run '^$$' -fuzz FuzzFile -fuzztime $(FUZZTIME) ./catalog/text
	go test -run '^$$' -fuzz FuzzAnnotations -fuzztime $(FUZZTIME) ./controllers/volume/plan
	go test -run '^$$' -fuzz FuzzRoster -fuzztime $(FUZZTIME) ./controllers/membership

vulncheck:
	.ci/vulnerabilities

release:
	go run ./release -version '$(VERSION)' -image '$(IMAGE)' -url '$(DOWNLOADS)' -out '$(DIST)' -portable=$(PORTABLE) $(PLATFORMS)

lint:
	golangci-lint run

# The chart holds the CRDs, so the order matters.
generate:
	go generate ./apis/... ./test/operator
	go generate ./config/...
