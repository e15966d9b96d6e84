# One way of building, so that every target shares Go's cache.
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath -buildvcs=false

.PHONY: help nightly build test lint generate

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

nightly: ## Rehearse the pipeline on the built-in sample. ARGS go to `nightshift rehearse`.
	@go run ./hack/nightshift rehearse $(ARGS)

build: ## Build the command and the tasks into bin/.
	go build -o bin/ ./hack/nightshift ./tasks/...

test: ## Run the tests that need only Go and git.
	go test ./...

lint: ## Type-check and lint everything.
	go build ./...
	go vet ./...
	golangci-lint run

generate: ## Write the Tasks, the READMEs and everything else that is derived.
	go run ./hack/catalog generate
