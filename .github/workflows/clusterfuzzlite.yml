name: ClusterFuzzLite
on:
  pull_request:
  push:
    branches: [main, master]
  schedule:
    - cron: "17 3 * * *"
permissions: read-all
jobs:
  fuzz:
    runs-on: ubuntu-latest
    steps:
      # A push only keeps its build, by which a pull request's own crashes are told from older ones.
      - id: build
        uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: go
          sanitizer: address
          upload-build: ${{ github.event_name == 'push' }}
          github-token: ${{ github.token }}
      # The fuzzers share the time, and each begins by playing its seeds. A pull request gives each two minutes, and a night five.
      - id: time
        if: github.event_name != 'push'
        env:
          EACH: ${{ github.event_name == 'schedule' && 300 || 120 }}
        run: echo "seconds=$(( $(find build-out -maxdepth 1 -name '*.options' | wc -l) * EACH ))" >>"$GITHUB_OUTPUT"
      - if: github.event_name != 'push'
        uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          mode: ${{ github.event_name == 'schedule' && 'batch' || 'code-change' }}
          fuzz-seconds: ${{ steps.time.outputs.seconds }}
          sanitizer: address
          # mcpfuzz has confirmed each finding. ClusterFuzzLite would drop one that takes over 30 s to repeat, as a hang may.
          report-unreproducible-crashes: true
          github-token: ${{ github.token }}
      # The corpus is pruned after a night with a crash as well.
      - if: ${{ !cancelled() && github.event_name == 'schedule' && steps.build.outcome == 'success' }}
        uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          mode: prune
          fuzz-seconds: ${{ steps.time.outputs.seconds }}
          github-token: ${{ github.token }}
