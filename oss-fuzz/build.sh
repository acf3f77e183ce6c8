#!/bin/bash -eu
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at
#
#      http://www.apache.org/licenses/LICENSE-2.0
#
# Unless required by applicable law or agreed to in writing, software
# distributed under the License is distributed on an "AS IS" BASIS,
# WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
# See the License for the specific language governing permissions and
# limitations under the License.

# Builds all of targets/. Arguments, which OSS-Fuzz does not give, choose other packages or functions.

cd "$SRC/mcpfuzz/targets"
# mcp-go needs a newer Go than the image may have; the go command then fetches it.
export GOWORK=off GOTOOLCHAIN=auto
[[ $# -gt 0 ]] || set -- ./gosdk ./mcpgo
../oss-fuzz/compile-fuzzers "$@"
