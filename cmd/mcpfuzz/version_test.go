package main

import (
	"runtime/debug"
	"testing"
)

func TestVersion(t *testing.T) {
	for _, test := range []struct{ release, module, want string }{
		{"1.2.3", "v1.2.3+dirty", "1.2.3"},
		{"", "v1.2.3", "1.2.3"},
		{"", "v0.0.0-20260101000000-0123456789ab+dirty", "0.0.0-20260101000000-0123456789ab+dirty"},
		{"", "(devel)", "devel"},
	} {
		if got := versionOf(test.release, &debug.BuildInfo{Main: debug.Module{Version: test.module}}); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
