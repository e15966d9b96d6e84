# A GitHub workflow for the repository that holds the overrides file.
name: Check the CPO overrides
on:
  pull_request:
    # With edited, a change to the description's claims is checked too.
    types: [opened, synchronize, reopened, edited]
    paths: [hypershift-operator/controlplaneoperator-overrides/assets/overrides.yaml]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      FILE: hypershift-operator/controlplaneoperator-overrides/assets/overrides.yaml
    steps:
      # The checkout is the merge commit, so its first parent is the base.
      - uses: actions/checkout@v4
        with: {fetch-depth: 2, persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", cache: false}
      # Pin a version in place of latest.
      - run: go install github.com/nightshift/nightshift/tasks/cpo-override-check@latest
      # A pull request from a fork gets no secrets, so a new image that needs one fails as unverified.
      - env:
          PULL_SECRET: ${{ secrets.PULL_SECRET }}
          # Anyone can write the description, so it reaches the script only as a variable.
          DESCRIPTION: ${{ github.event.pull_request.body }}
        run: |
          printenv PULL_SECRET > "$RUNNER_TEMP/auth.json" || true
          printenv DESCRIPTION > "$RUNNER_TEMP/description.md" || true
          git show "HEAD^:$FILE" > "$RUNNER_TEMP/base.yaml" || true
          cpo-override-check --file "$FILE" --base "$RUNNER_TEMP/base.yaml" --authfile "$RUNNER_TEMP/auth.json" \
            --repo "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --wants "$RUNNER_TEMP/description.md" --output github
