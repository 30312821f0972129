.PHONY: bench
bench: build ## Measure bin/mcpres, and draw docs/performance.svg. BENCH_FLAGS=--help lists the options.
	go build -o '$(BIN)/bench' ./hack/bench
	@exec '$(BIN)/bench' --mcpres '$(BIN)/mcpres' $(BENCH_FLAGS)
