# packaging/release.py runs this, and makes the npm package and the wheels from what it builds.
version: 2
project_name: mcpfuzz
dist: dist/build
builds:
  - main: ./cmd/mcpfuzz
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - src: dist/THIRD-PARTY-LICENSES
        strip_parent: true
# Every build is a snapshot to GoReleaser, which then needs no remote and publishes nothing.
snapshot:
  version_template: "{{ .Env.MCPFUZZ_VERSION }}"
# The script sums all the packages.
checksum:
  disable: true
