version: "2"
linters:
  default: standard
  enable: [misspell, unconvert]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
