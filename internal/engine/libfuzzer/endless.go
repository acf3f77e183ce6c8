package libfuzzer

import (
	"flag"
	"sync"
	"testing"
)

// endlessTest returns a test that runs as long as the process, for bubbles to belong to.
var endlessTest = sync.OnceValue(func() *testing.T {
	started := make(chan *testing.T)
	all := func(string, string) (bool, error) { return true, nil }
	tests := []testing.InternalTest{{Name: "LibFuzzer", F: func(t *testing.T) {
		started <- t
		select {}
	}}}
	if testing.Testing() {
		go testing.RunTests(all, tests)
	} else {
		if testing.Init(); !flag.Parsed() {
			_ = flag.CommandLine.Parse(nil) // the arguments are libFuzzer's
		}
		go testing.Main(all, tests, nil, nil)
	}
	return <-started
})
