unleash:
  output-statuses: lct # lived, not covered, timed out
  timeout-coefficient: 5
  # Of rollout, only what changes a live cluster's operator is mutated.
  exclude-files:
    - ^(addon|bundle|csv|edit|file|leftovers|manifest|manifestentry|yamlfile)\.go$
    - ^(catalog|install|journal|olm|replace|resubscribe|survey)\.go$
