# It needs no secret and no git history. .ci/run also runs e2e, and the tests that need oc, oras, cosign or syft.
name: Check
on:
  push:
    branches: [main]
  pull_request:
  # A vulnerability can be found in code that has not changed.
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [test, race, compat]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      # The test of go install takes its dependencies from the module cache.
      - run: go mod download
      - run: make ${{ matrix.target }}
        env:
          NIGHTSHIFT_LONG_TESTS: ${{ matrix.target == 'test' && '1' || '' }}

  lint:
    name: make lint
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      # Keep both versions equal to those in .ci/run.
      - uses: golangci/golangci-lint-action@ba0d7d2ec06a0ea1cb5fa41b2e4a3ab91d21278a # v9.3.0
        with: {version: v2.12.2, install-only: true}
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      - run: make lint

  release-check:
    name: make release-check
    # A pull request cannot publish, so it would always be behind.
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with: {go-version-file: go.mod}
      - run: |
          if grep -q 'image:' images/lock.yaml; then
            make release-check
          else
            echo "No image has been published, so there is nothing to check."
          fi

  vulncheck:
    name: make vulncheck
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        # go.mod names the oldest Go that will do, whose standard library lacks later fixes.
        with: {go-version: stable}
      - run: make vulncheck
