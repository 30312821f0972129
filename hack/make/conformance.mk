.PHONY: conformance
conformance: ## Run the official MCP conformance suite and TypeScript clients against a local operator.
	go test -tags conformance -count 1 -timeout 30m -v ./test/conformance
