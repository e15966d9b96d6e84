# One way of building, so that every target shares Go's cache.
export CGO_ENABLED := 0
export GOFLAGS := $(GOFLAGS) -trimpath -buildvcs=false

# These read REGISTRY, GOOS and the other variables from the environment, where make puts them.
# Under `go run` they would miss the SIGTERM that make passes on, and go on writing.
helper = GOOS= GOARCH= go build -o bin/ ./hack/$(1) && exec bin/$(1)
catalog := $(call helper,catalog)

# The packages whose own code starts a goroutine, or imports sync or errgroup.
# hack/internal/cli has the tests of the packages below it, and pkg/fleet those of the waves.
concurrent := ^[[:space:]]+go [[:alpha:]]|"sync(/atomic)?"|"golang.org/x/sync/
RACE ?= $(sort ./hack/internal/cli/ ./pkg/fleet/ $(dir $(shell grep -rlE '$(concurrent)' \
	--include='*.go' --exclude='*_test.go' --exclude-dir=testdata ./hack ./images ./pkg ./tasks)))

# Where a missed guard would publish, promote or roll out the wrong image.
MUTATE ?= publish promote stream konflux rollout internal/cosign
tool := go tool -modfile=hack/tools/go.mod

.PHONY: help nightly build test race lint vulncheck mutate soak compat record-release e2e bench e2e-bench
.PHONY: generate new-task images publish try release-check dist release

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

nightly: ## Rehearse the pipeline on the built-in sample. ARGS go to `nightshift rehearse`.
	@echo "Compiling. The first time, that takes a minute or two." >&2
	@go run ./hack/nightshift rehearse $(ARGS)

build: ## Build the command and the tasks into bin/.
	@$(call helper,build) ./hack/nightshift ./tasks/...

# Only the long tests cover the maintainers' own tools, which build images and programs.
slow := /hack/(catalog|internal/bench|internal/compat)$$
tested = $(if $(NIGHTSHIFT_LONG_TESTS),-tags=long ./...,$$(go list -e -find ./... | grep -vE '$(slow)'))

# Vetting is left to lint: it reads every dependency again, which takes as long as the tests.
# The compiler, the linker and the tests are short-lived, so it pays to collect their garbage less often.
test: ## Run the tests that need only Go and git. NIGHTSHIFT_LONG_TESTS=1 adds the slow ones.
	GOGC=400 go test -timeout=40m -vet=off $(tested)

race: ## Run the tests of the packages in RACE with the race detector. It needs a C compiler.
	CGO_ENABLED=1 go test -race -timeout=40m -vet=off $(RACE)

# golangci-lint's cache holds findings by the path of the checkout that it first saw. Shared with another
# checkout, it reports lines that are excluded, as it cannot read them.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: ## Type-check and lint everything.
	go build ./... && go vet -tags=long ./... && golangci-lint run --build-tags=long
	cd e2e && go build ./... && go vet ./... && golangci-lint run
	actionlint .github/workflows/*.yaml tasks/cpo-override-check/samples/pull-request.yaml

vulncheck: ## Ask Go's vulnerability database about the code that we call. It needs the network.
	$(tool) govulncheck ./...

mutate: ## Break each condition of the packages in MUTATE in turn, and list the breaks that no test notices.
	@for package in $(MUTATE); do \
		echo "pkg/$$package"; \
		GOFLAGS="$(GOFLAGS) -count=1 -vet=off -ldflags=-s" $(tool) gremlins unleash ./pkg/$$package || exit; \
	done

soak: ## Simulate a year of nightlies with faults. SEED and DAYS choose another. ARGS go to the test.
	go test -count=1 -timeout=60m -vet=off -v -run=TestSoak ./hack/internal/soak \
		-seed=$(or $(SEED),1) -days=$(or $(DAYS),365) $(ARGS)

compat: ## Check that nothing which a release offered or stored is broken.
	NIGHTSHIFT_LONG_TESTS=1 go test ./hack/internal/compat

record-release: ## Record what the released COMMIT offers and stores, for compat to check from then on.
	go test ./hack/internal/compat -run=TestRecord -record="$${COMMIT:?name the released commit}"

e2e: ## Test the real images on real Kubernetes and Tekton. ARGS go to the test binary.
	@e2e/run $(ARGS)

bench: ## Measure the tasks and the commands. BENCH narrows it.
	go test -run='^$$' -bench="$${BENCH:-.}" -benchtime=5x -timeout=60m ./hack/internal/bench

e2e-bench: ## Time what init sets up beside empty Pipelines, on the cluster of e2e.
	@e2e/run -test.run='^$$' -test.bench=. -test.benchtime=50x

generate: ## Write the Tasks, the READMEs and everything else that is derived.
	@$(catalog) generate

new-task: ## Start tasks/NAME, and print its stanza for a Pipeline.
	@$(catalog) new-task "$$NAME"

images: ## Build every task's image into dist/images. PLATFORMS narrows it.
	@$(catalog) images

publish: ## Push the images and bundles to REGISTRY, pin them, and print the catalog. COSIGN_KEY signs them.
	@$(catalog) publish

try: ## Push the working tree's images to REGISTRY, and print a dry PipelineRun for RELEASE.
	@$(catalog) try

release-check: ## Fail if a pinned image or bundle is stale.
	@$(catalog) release-check

dist: ## Pack the command and the tasks, for GOOS and GOARCH, into dist/.
	@$(catalog) dist

release: ## Publish, and write the archives, their checksums and the notes into dist/release.
	@$(catalog) release
