FROM gcr.io/oss-fuzz-base/base-builder-go

# To be filled in by the maintainers: the URL at which this repository is published.
ARG REPOSITORY=
RUN git clone --depth 1 "${REPOSITORY:?fill in the URL of the repository}" $SRC/mcpfuzz
COPY build.sh $SRC/
WORKDIR $SRC/mcpfuzz
