# One way of building, so that every target shares Go's cache.
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath -buildvcs=false

# It reads REGISTRY, PLATFORMS and the other variables from the environment, where make puts them.
catalog := go run ./hack/catalog
archive = nightshift-$(shell sed -n 's/^version: //p' images/lock.yaml)-$(shell go env GOOS)-$(shell go env GOARCH)

# Where a missed guard would publish, promote or roll out the wrong image.
MUTATE ?= publish promote stream konflux rollout internal/cosign
tool := go tool -modfile=hack/tools/go.mod

.PHONY: help nightly build test lint mutate compat record-release e2e bench e2e-bench generate new-task images publish try release-check dist

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

nightly: ## Rehearse the pipeline on the built-in sample. ARGS go to `nightshift rehearse`.
	@go run ./hack/nightshift rehearse $(ARGS)

build: ## Build the command and the tasks into bin/.
	go build -o bin/ ./hack/nightshift ./tasks/...

test: ## Run the tests that need only Go and git. NIGHTSHIFT_LONG_TESTS=1 adds the slow ones.
	go test -timeout=40m ./...

lint: ## Type-check and lint everything.
	go build ./... && go vet ./... && golangci-lint run
	cd e2e && go build ./... && go vet ./... && golangci-lint run

mutate: ## Break each condition of the packages in MUTATE in turn, and list the breaks that no test notices.
	@for package in $(MUTATE); do \
		echo "pkg/$$package"; \
		GOFLAGS="$(GOFLAGS) -count=1 -vet=off -ldflags=-s" $(tool) gremlins unleash ./pkg/$$package || exit; \
	done

compat: ## Check that nothing which a release offered or stored is broken.
	NIGHTSHIFT_LONG_TESTS=1 go test ./hack/internal/compat

record-release: ## Record what the released COMMIT offers and stores, for compat to check from then on.
	go test ./hack/internal/compat -run=TestRecord -record="$${COMMIT:?name the released commit}"

e2e: ## Test the real images on real Kubernetes and Tekton. ARGS go to the test binary.
	@e2e/run $(ARGS)

bench: ## Measure the tasks and the commands. BENCH narrows it.
	go test -run='^$$' -bench=$(or $(BENCH),.) -benchtime=5x ./hack/internal/bench

e2e-bench: ## Time both Pipelines beside empty ones, on the cluster of e2e.
	@e2e/run -test.run='^$$' -test.bench=. -test.benchtime=7x

generate: ## Write the Tasks, the READMEs and everything else that is derived.
	@$(catalog) generate

new-task: ## Start tasks/NAME, and print its stanza for a Pipeline.
	@$(catalog) new-task "$$NAME"

images: ## Build every task's image into dist/images. PLATFORMS narrows it.
	@$(catalog) images

publish: ## Push the images and bundles to REGISTRY, and pin them. OUT=DIR leaves tracked files alone.
	@$(catalog) publish

try: ## Push the working tree's images to REGISTRY, and print a dry PipelineRun for RELEASE.
	@$(catalog) try

release-check: ## Fail if a Task has outgrown its pinned image.
	@$(catalog) release-check

dist: ## Pack the command and the tasks, for GOOS and GOARCH, into dist/.
	rm -rf dist/$(archive)
	go build -ldflags='-s -w' -o dist/$(archive)/ ./hack/nightshift ./tasks/...
	cp LICENSE dist/$(archive)/
	tar -C dist -czf dist/$(archive).tar.gz $(archive)
