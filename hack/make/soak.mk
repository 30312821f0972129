SOAK_SEED ?= $$RANDOM
SOAK_ROUNDS ?= 100

.PHONY: soak
soak: ## Run two replicas through SOAK_ROUNDS of random edits and faults. SOAK_SEED repeats a run's steps.
	go test -race -count 1 -timeout 0 -v -run '^TestSoak$$' ./test/faults -soak.seed $(SOAK_SEED) -soak.rounds $(SOAK_ROUNDS)
