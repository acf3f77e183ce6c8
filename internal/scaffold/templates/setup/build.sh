#!/bin/bash -eu
{{if not .Lite}}{{template "license"}}{{end}}
cd "$SRC/{{.Name}}"{{if ne .Module "."}}/{{.Module}}{{end}}
# The build needs all of mcpfuzz, which a vendor folder does not have.
export GOWORK=off GOFLAGS=-mod=mod GOTOOLCHAIN=auto
{{if .NeedsClone -}}
go mod edit -replace "{{.Harness}}=$SRC/mcpfuzz-clone"
{{end -}}
go mod download
bash "$(go list -m -f '{{"{{.Dir}}"}}' {{.Harness}})/oss-fuzz/compile-fuzzers" {{if ne .Package "."}}./{{end}}{{.Package}}
