# A pushed tag such as v0.2.0 becomes a release. docs/releasing.md says what the repository needs for that.
name: Release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
permissions:
  contents: read
concurrency: release

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        # An image's label names the last commit that changed its sources.
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        # The newest Go has the fixes to the standard library. What another run has cached is not shipped.
        with: {go-version: stable, cache: false}
      # Keep both versions equal to those in .ci/run.
      - run: go install github.com/sigstore/cosign/v3/cmd/cosign@v3.0.4
      - run: go install github.com/anchore/syft/cmd/syft@v1.44.0
      - run: make test
      - run: printenv PASSWORD | docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          USERNAME: ${{ vars.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || (startsWith(vars.REGISTRY, 'ghcr.io/') && github.token) || '' }}
      - run: make release
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          VERSION: ${{ github.ref_name }}
          TASK_GIT_REVISION: ${{ github.event.repository.default_branch }}
          COSIGN_KEY: env://SIGNING_KEY
          SIGNING_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
      - run: gh release create "$TAG" dist/release/assets/* --verify-tag --notes-file dist/release/notes.md --prerelease="$CANDIDATE"
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.ref_name }}
          CANDIDATE: ${{ contains(github.ref_name, '-') }}
