name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/checkout@v6
        with:
          repository: modelcontextprotocol/modelcontextprotocol
          ref: b0f60ba5409db7a6582440a7b473cc0398890f15
          sparse-checkout: schema
          path: .spec
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
        env:
          MCP_SPEC_DIR: ${{ github.workspace }}/.spec
  action:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v6
      - run: npm ci --ignore-scripts
        working-directory: packaging/testdata/server
      - id: mcpfuzz
        uses: ./
        with:
          working-directory: packaging/testdata/server
          args: -- node node_modules/@modelcontextprotocol/server-memory/dist/index.js
      - run: test "$STATUS" = 0 && test -s "$OUT/junit.xml"
        env:
          STATUS: ${{ steps.mcpfuzz.outputs.status }}
          OUT: ${{ steps.mcpfuzz.outputs.out }}
