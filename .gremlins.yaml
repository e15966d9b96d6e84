unleash:
  output-statuses: lct # lived, not covered, timed out
  timeout-coefficient: 5
  # Of rollout, only what changes a live cluster's operator is mutated.
  exclude-files:
    - ^(addon|bundle|catalog|csv|edit|install|journal|leftovers|manifest|olm|resubscribe|yamlfile)\w*\.go$
