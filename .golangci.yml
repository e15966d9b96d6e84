version: "2"
linters:
  enable: [errorlint, gocritic, lll, misspell, nilerr, revive, unconvert, unparam, usestdlibvars]
  settings:
    lll: {line-length: 120, tab-width: 1}
    staticcheck:
      # Some errors keep the capitals and full stops of Konflux's, which people search for.
      checks: [all, -ST1005, -QF1008]
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: var-naming
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: unused-parameter
  exclusions:
    presets: [std-error-handling]
    rules:
      # A struct tag cannot be wrapped, and neither can an Example's output.
      - linters: [lll]
        source: '`[a-z]+:".*"`|// Output:'
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/nightshift/nightshift]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
