name: ClusterFuzzLite
on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"
permissions: read-all
jobs:
  fuzz:
    runs-on: ubuntu-latest
    steps:
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: go
          sanitizer: address
          github-token: {{"${{ github.token }}"}}
      # A pull request is fuzzed for ten minutes. Each night the corpus grows for an hour, and is pruned.
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          mode: {{"${{ github.event_name == 'schedule' && 'batch' || 'code-change' }}"}}
          fuzz-seconds: {{"${{ github.event_name == 'schedule' && 3600 || 600 }}"}}
          sanitizer: address
          github-token: {{"${{ github.token }}"}}
      - if: github.event_name == 'schedule'
        uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          mode: prune
          fuzz-seconds: 600
          github-token: {{"${{ github.token }}"}}
