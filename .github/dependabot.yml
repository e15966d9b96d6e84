version: 2
updates:
  # e2e builds on the root module, so the modules are updated in one pull request.
  - package-ecosystem: gomod
    directories: [/, /e2e, /hack/tools]
    schedule: {interval: weekly}
    groups:
      go:
        patterns: ["*"]
  - package-ecosystem: github-actions
    directory: /
    schedule: {interval: weekly}
    groups:
      actions:
        patterns: ["*"]
