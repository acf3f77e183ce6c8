{{if .Lite -}}
language: go
{{else -}}
# Fill these in before you submit the project: the two URLs, and an address with a
# Google account, which gets the reports.
homepage: ""
main_repo: ""
primary_contact: ""
language: go
base_os_version: ubuntu-24-04
fuzzing_engines:
  - libfuzzer
sanitizers:
  - address
{{end -}}
