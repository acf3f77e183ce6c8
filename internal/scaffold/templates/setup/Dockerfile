{{if not .Lite}}{{template "license"}}
{{end -}}
FROM gcr.io/oss-fuzz-base/base-builder-go{{if not .Lite}}:ubuntu-24-04{{end}}
{{if .NeedsClone}}
# Fill in a URL from which mcpfuzz can be cloned.
ARG MCPFUZZ=
RUN git clone --depth 1 "${MCPFUZZ:?fill in a URL of mcpfuzz}" $SRC/mcpfuzz-clone
{{end}}
{{if .Lite -}}
COPY . $SRC/{{.Name}}
COPY .clusterfuzzlite/build.sh $SRC/
{{else -}}
# Fill in the URL of your repository.
ARG REPOSITORY=
RUN git clone --depth 1 --recurse-submodules "${REPOSITORY:?fill in the URL of the repository}" $SRC/{{.Name}}
COPY build.sh $SRC/
{{end -}}
WORKDIR $SRC/{{.Name}}
