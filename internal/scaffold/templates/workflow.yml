name: mcpfuzz
on: [push, pull_request]
permissions:
  contents: read
  security-events: write # for code scanning
jobs:
  mcpfuzz:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
{{- if eq .Language "Go"}}
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache-dependency-path: {{printf "%q" (print .Dir "/go.sum")}}
{{- else if eq .Language "Node"}}
      - uses: actions/setup-node@v6
        with:
          node-version: lts/*
{{- else}}
      - uses: actions/setup-python@v6
        with:
          python-version: 3.x
{{- end}}
{{- range .SetUp}}
      - run: {{.}}
{{- if ne $.Dir "."}}
        working-directory: {{printf "%q" $.Dir}}
{{- end}}
{{- end}}
      - uses: ./{{.Action}}
{{- if or .Pattern (ne .Dir ".")}}
        with:
{{- end}}
{{- with .Pattern}}
          args: {{.}}
{{- end}}
{{- if ne .Dir "."}}
          working-directory: {{printf "%q" .Dir}}
{{- end}}
