# To be filled in by the maintainers before this is submitted: the two URLs, and an
# address with a Google account, which gets the reports.
homepage: ""
main_repo: ""
primary_contact: ""
language: go
base_os_version: ubuntu-24-04
fuzzing_engines:
  - libfuzzer
sanitizers:
  - address
