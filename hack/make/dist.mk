PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

.PHONY: dist
dist: ## Fill dist/ with the chart, an install manifest for IMAGE, and a CLI archive for each of PLATFORMS.
	HELM=$$(go run ./hack/program helm); KUBECTL=$$(go run ./hack/program kubectl); export HELM KUBECTL; \
	IMAGE='$(IMAGE)' VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' hack/dist.sh $(PLATFORMS)
