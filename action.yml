name: mcpfuzz
description: Check an MCP server or client with mcpfuzz, and upload the reports
inputs:
  args:
    description: >-
      The flags and the target, as after `mcpfuzz check`. Quotes group words, and nothing is expanded.
      Leave it out to use mcpfuzz.toml.
    default: ""
  time:
    description: If set, as to 10m, search for this long with `mcpfuzz run`, which begins with the cases of `check`.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .
  name:
    description: The name of the artifact, the cache and the code scanning category. Each use in a workflow needs its own.
    default: mcpfuzz
  code-scanning:
    description: Whether to upload the findings to code scanning, which needs the permission `security-events` to write.
    default: "true"
outputs:
  status:
    description: The exit status, which is 0 if nothing new fails, 1 if something does, and 2 if the target was not tested.
    value: ${{ steps.run.outputs.status }}
  out:
    description: The folder of the reports.
    value: ${{ steps.find.outputs.out }}
# Inputs reach a shell only as environment variables, so none can be taken for code.
runs:
  using: composite
  steps:
    - id: find
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action/find"
    # A Go that the job has chosen is left alone, since a Go target is built with it.
    - if: steps.find.outputs.go == ''
      uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action/build"
    - uses: actions/cache/restore@v5
      with:
        path: ${{ steps.find.outputs.out }}/corpus
        key: ${{ inputs.name }}/corpus/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ inputs.name }}/corpus/
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        MCPFUZZ_ACTION_ARGS: ${{ inputs.args }}
        MCPFUZZ_ACTION_TIME: ${{ inputs.time }}
      run: bash "$GITHUB_ACTION_PATH/packaging/action/run"
    - if: ${{ !cancelled() && steps.run.outputs.corpus == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.find.outputs.out }}/corpus
        key: ${{ inputs.name }}/corpus/${{ github.run_id }}-${{ github.run_attempt }}
    - if: ${{ !cancelled() && steps.run.outputs.status != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.name }}
        path: |
          ${{ steps.find.outputs.out }}
          !${{ steps.find.outputs.out }}/corpus
        if-no-files-found: ignore
    # A run that tested nothing would close every open alert. A refused upload does not change the verdict.
    - if: ${{ !cancelled() && inputs.code-scanning == 'true' && contains(fromJSON('["0", "1"]'), steps.run.outputs.status) }}
      uses: github/codeql-action/upload-sarif@v4
      continue-on-error: true
      with:
        sarif_file: ${{ steps.find.outputs.out }}/report.sarif
        category: ${{ inputs.name }}
