# Such as "linux/amd64 darwin/arm64". Empty means the targets in .goreleaser.yaml.
PLATFORMS ?=
# The OWNER/NAME on GitHub whose release the manifests point to.
REPOSITORY ?= $(or $(GITHUB_REPOSITORY),mcpres/mcpres)
REGISTRY ?= ghcr.io

# Helm, krew and the MCP registry need a semantic version. If VERSION is not one, the chart's stands in.
SEMVER = $(or $(shell echo '$(VERSION)' | sed -En 's/^v?([0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?)$$/\1/p'), \
	$(shell sed -n 's/^version: //p' charts/mcpres/Chart.yaml))
IMAGE_REPOSITORY = $(REGISTRY)/$(shell echo '$(REPOSITORY)' | tr '[:upper:]' '[:lower:]')
CHARTS = $(dir $(IMAGE_REPOSITORY))charts

RELEASE_ENV = VERSION='$(VERSION)' SEMVER='$(SEMVER)' VERSION_FLAG='$(LDFLAGS)' IMAGE='$(IMAGE)' \
	REPOSITORY='$(REPOSITORY)' KO_DOCKER_REPO='$(IMAGE_REPOSITORY)'
TARGETS = $(shell echo $(PLATFORMS) | tr '/ ' '_,')
# GoReleaser takes no variable in its list of targets.
GORELEASER = sed '$(if $(PLATFORMS),s/targets: .*/targets: [$(TARGETS)]/)' .goreleaser.yaml | \
	$(RELEASE_ENV) goreleaser release --config - --clean --timeout 2h
# Installs the programs that a release needs, and those that it is given.
release-tools = go build -o '$(BIN)/' ./hack/program ./hack/release; \
	HELM=$$('$(BIN)/program' helm); KUBECTL=$$('$(BIN)/program' kubectl); export HELM KUBECTL; \
	for name in goreleaser syft $(1); do path=$$('$(BIN)/program' $$name); PATH=$$PATH:$${path%/*}; done

.PHONY: dist
dist: ## Fill dist/ with a release's files, for IMAGE and PLATFORMS. It publishes nothing.
	@$(call release-tools); $(GORELEASER) --snapshot --skip ko,sign
	@cat dist/checksums.txt

.PHONY: dist-check
dist-check: dist ## Validate the workflows and what dist builds, and install it as users do.
	$(RELEASE_ENV) go test -tags release -count 1 -timeout 30m ./test/release

.PHONY: release
release: IMAGE = $(IMAGE_REPOSITORY):$(SEMVER)
release: ## Publish and sign the release of the tag VERSION. The release workflow runs it.
	@[[ '$(VERSION)' == 'v$(SEMVER)' ]] || { echo 'VERSION must be a tag such as v1.2.3 or v1.2.3-rc.1, not $(VERSION)' >&2; exit 1; }
	@$(call release-tools,cosign); export GORELEASER_CURRENT_TAG='$(VERSION)'; $(GORELEASER); \
	pushed=$$("$$HELM" push 'dist/mcpres-$(SEMVER).tgz' 'oci://$(CHARTS)' 2>&1) || { echo "$$pushed" >&2; exit 1; }; \
	echo "$$pushed"; cosign sign --yes "$(CHARTS)/mcpres@$$(sed -n 's/^Digest: //p' <<<"$$pushed")"
