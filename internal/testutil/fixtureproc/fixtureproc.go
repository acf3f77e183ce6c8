// Package fixtureproc runs the servers and clients of package fixture as processes, for
// tests. A test binary that calls Main becomes one when its first argument is "fixture":
//
//	fixture server|pourer|decaying|supervisor|leaking FAULT [http|sse PORT]
//	fixture protected FAULT PORT [ISSUER-PORT]
//	fixture lister|notes FAULT
//	fixture client|script FAULT http|sse|stdio SERVER
//	fixture proxy FAULT http|stdio [PORT] SERVER
//
// A client is driven and a script is not. FAULT is "none", or one of those in this package's files.
package fixtureproc

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/relay"
)

const marker = "fixture"

// Command returns the words that start this test binary as a fixture.
func Command(args ...string) []string {
	self, err := os.Executable()
	check(err)
	return append([]string{self, marker}, args...)
}

// Main runs a fixture or the relay and exits, if the arguments ask for one. Otherwise it returns.
func Main() {
	relay.Main()
	if len(os.Args) < 4 || os.Args[1] != marker {
		// The race detector would wait a second at the exit of each fixture.
		check(os.Setenv("GORACE", "atexit_sleep_ms=0"))
		return
	}
	roles := map[string]func(string, []string){"server": server, "client": client, "script": script, "proxy": proxy, "idle": idle,
		"pourer": pourer, "lister": lister, "notes": notes, "decaying": decaying, "supervisor": supervisor, "leaking": leaking}
	roles["protected"] = protected
	roles[os.Args[2]](os.Args[3], os.Args[4:])
	os.Exit(0)
}

// check ends the process as a program does that gives up in good order.
func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func command(words ...string) *exec.Cmd { return exec.Command(words[0], words[1:]...) }
