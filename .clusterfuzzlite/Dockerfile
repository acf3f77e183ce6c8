FROM gcr.io/oss-fuzz-base/base-builder-go
COPY . $SRC/mcpfuzz
COPY oss-fuzz/build.sh $SRC/
WORKDIR $SRC/mcpfuzz
