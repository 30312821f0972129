SHOP_IMAGE ?= localhost/mcpres-shop:1

.PHONY: shop-image
shop-image: ## Build SHOP_IMAGE, the application that `make incidents` breaks, and publish it as `make image` does.
	$(if $(publish.$(PUBLISH)),,$(error PUBLISH must be push, kind, minikube or none))
	$(CONTAINER_TOOL) build --tag '$(IMAGE)' $(IMAGE_FLAGS) hack/shop
	$(publish.$(PUBLISH))
shop-image: override IMAGE = $(SHOP_IMAGE)

.PHONY: incidents
incidents: build ## Seed faults on the cluster that KUBECONFIG names, and report what mcpres shows of them. Pods run WORKLOAD_IMAGE and SHOP_IMAGE.
	go build -o '$(BIN)/incidents' ./hack/incidents
	@exec '$(BIN)/incidents' --mcpres '$(BIN)/mcpres' --image '$(WORKLOAD_IMAGE)' --shop-image '$(SHOP_IMAGE)' $(INCIDENTS_FLAGS)
