# `make help` lists the targets. They need Go, make and a C compiler, and install
# other tools into bin/ or the user's cache.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := help

BIN := $(CURDIR)/bin
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS = -X github.com/mcpres/mcpres/internal/base/version.Version=$(VERSION)

# The chart's default image.
IMAGE ?= localhost/mcpres:$(shell sed -n 's/^appVersion: //p' charts/mcpres/Chart.yaml)
CONTAINER_TOOL ?= docker
PUBLISH ?= push

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/mcpres.
	go build -ldflags '$(LDFLAGS)' -o '$(BIN)/mcpres' ./cmd/mcpres

# Some tests run the binary. Building it first keeps a cold compile out of their time limit.
.PHONY: test
test: build ## Run every test that needs no cluster, with the race detector.
	go test -race -timeout 30m ./...

# A package needs an API server if its tests import the local control plane, directly or through a helper.
UNIT_PACKAGES = $(shell go list -test -f '{{if eq .Name "main"}}{{.ImportPath}} {{.Deps}}{{end}}' ./... | \
	grep -v internal/testing/localcluster | sed -n 's/\.test .*//p')

.PHONY: test-unit
test-unit: ## Run the tests that need no API server.
	go test $(UNIT_PACKAGES)

# Not `go run`, which neither passes a signal on nor lets make wait for the clean-up.
.PHONY: demo
demo: ## Tour mcpres on a local control plane until Ctrl-C. DEMO_FLAGS=--exit ends after the tour.
	go build -o '$(BIN)/demo' ./hack/demo
	@exec '$(BIN)/demo' $(DEMO_FLAGS)

GENERATORS := bin/controller-gen bin/crd-ref-docs
GENERATOR_ENV = go build -o '$(BIN)/permissions' ./hack/permissions; HELM=$$(go run ./hack/program helm); export HELM BIN='$(BIN)';

.PHONY: generate
generate: $(GENERATORS) ## Rewrite the deep copies, the CRD, the chart's permissions, config/ and docs/api.md.
	@$(GENERATOR_ENV) hack/generate.sh

.PHONY: lint
lint: bin/golangci-lint $(GENERATORS) ## Build and lint all code, and check that generated files are up to date.
	go build ./...
	@hack/verify-linker.sh
	bin/golangci-lint run ./...
	@$(GENERATOR_ENV) hack/verify-generated.sh

publish.push = $(CONTAINER_TOOL) push '$(IMAGE)'
publish.kind = kind load docker-image '$(IMAGE)'
publish.minikube = minikube image load '$(IMAGE)'
publish.none = @true

.PHONY: image
image: ## Build IMAGE and push it, or load it with PUBLISH=kind or minikube, or keep it with PUBLISH=none.
	$(if $(publish.$(PUBLISH)),,$(error PUBLISH must be push, kind, minikube or none))
	$(CONTAINER_TOOL) build --build-arg 'VERSION=$(VERSION)' --tag '$(IMAGE)' $(IMAGE_FLAGS) .
	$(publish.$(PUBLISH))

WORKLOAD_IMAGE ?= busybox

.PHONY: e2e
e2e: ## Test IMAGE on the cluster that KUBECONFIG names, which must not have mcpres. Pods run WORKLOAD_IMAGE.
	IMAGE='$(IMAGE)' WORKLOAD_IMAGE='$(WORKLOAD_IMAGE)' go test -tags e2e -count 1 -timeout 30m -v ./test/e2e $(E2E_FLAGS)

# hack/tools pins the tools, apart from the product's dependencies.
bin/controller-gen: TOOL := sigs.k8s.io/controller-tools/cmd/controller-gen
bin/crd-ref-docs: TOOL := github.com/elastic/crd-ref-docs
bin/golangci-lint: TOOL := github.com/golangci/golangci-lint/v2/cmd/golangci-lint
bin/golangci-lint $(GENERATORS): hack/tools/go.mod
	GOBIN='$(BIN)' go -C hack/tools install $(TOOL)

include $(wildcard hack/make/*.mk)
