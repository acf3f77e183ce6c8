version: "2"
run:
  build-tags: [e2e, packages]
linters:
  default: standard
  enable: [misspell, unconvert]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
