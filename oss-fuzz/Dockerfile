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

FROM gcr.io/oss-fuzz-base/base-builder-go:ubuntu-24-04

# To be filled in by the maintainers: the URL at which this repository is published.
ARG REPOSITORY=
RUN git clone --depth 1 "${REPOSITORY:?fill in the URL of the repository}" $SRC/mcpfuzz
COPY build.sh $SRC/
WORKDIR $SRC/mcpfuzz
