unleash:
  output-statuses: lct # lived, not covered, timed out
  timeout-coefficient: 5
  # This file of rollout only gives advice.
  exclude-files:
    - ^leftovers\.go$
