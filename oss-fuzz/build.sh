#!/bin/bash -eu
# Builds all of targets/. Arguments, which OSS-Fuzz does not give, choose other packages or functions.

cd "$SRC/mcpfuzz/targets"
# mcp-go needs a newer Go than the image may have; the go command then fetches it.
export GOWORK=off GOTOOLCHAIN=auto
[[ $# -gt 0 ]] || set -- ./gosdk ./mcpgo
../oss-fuzz/compile-fuzzers "$@"
