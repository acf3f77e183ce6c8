package main

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker in a release.
var version string

// versionOf prefers a release's version to the one that the go command has recorded. That is
// the module's after go install, and in a clone the tag or a pseudo-version that names the commit.
func versionOf(release string, info *debug.BuildInfo) string {
	switch {
	case release != "":
		return release
	case info != nil && strings.HasPrefix(info.Main.Version, "v"):
		return info.Main.Version[1:]
	}
	return "devel"
}
