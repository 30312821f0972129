# `make help` lists the targets. Each installs the tools that it needs, into bin/
# or the user's cache.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c
.DEFAULT_GOAL := help

BIN := $(CURDIR)/bin
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS = -X github.com/mcpres/mcpres/internal/version.Version=$(VERSION)

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: generate
generate: $(BIN)/controller-gen ## Rewrite the generated files.
	BIN=$(BIN) hack/generate.sh

# Tool versions are pinned in hack/tools, apart from the product's dependencies.
$(BIN)/controller-gen: TOOL := sigs.k8s.io/controller-tools/cmd/controller-gen
$(BIN)/controller-gen: | hack/tools/go.mod
	GOBIN=$(BIN) go -C hack/tools install $(TOOL)

include $(wildcard hack/make/*.mk)
