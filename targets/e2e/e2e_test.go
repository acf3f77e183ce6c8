//go:build e2e

package e2e

import (
	"strings"
	"sync"
	"testing"
)

// fuzzing returns the arguments that fuzz one function for so many inputs, with no help from earlier runs.
func (p project) fuzzing(name, inputs string) []string {
	return []string{"test", "-run", name, "-fuzz", name, "-fuzztime", inputs + "x", "-parallel", "2", "-args", "-test.fuzzcachedir=" + p.t.TempDir()}
}

func TestTheWorldOutsideIsNoFault(t *testing.T) {
	t.Parallel()
	p := newProject(t, sdks[0])
	for _, name := range []string{"FuzzQuery", "FuzzFetch"} {
		p.passes(p.fuzzing(name, "100")...).has(name + `: using the real clock`)
	}
}

func TestFaultsOfATool(t *testing.T) {
	onEachSDK(t, func(_ *testing.T, p project) {
		p.fails("test", "-run", "FuzzLeak").has(`key: +goroutine-leak .*tools\.Leak`)
		p.fails("test", "-run", "FuzzBlock").has(`(?s)hang: .* in tools\.Block`)
	})
}

// These mostly wait, on the real clock, so they share one of the places for parallel tests, and one SDK is enough.
func TestFaultsThatTakeLongToProve(t *testing.T) {
	t.Parallel()
	var both sync.WaitGroup
	both.Go(func() { t.Run("memory", testMemoryCap) })
	t.Run("mutex", func(t *testing.T) {
		newProject(t, sdks[0]).fails("test", "-run", "FuzzLock").has(`key: +deadlock .*tools\.Lock`)
	})
	both.Wait()
}

func TestNoHandshakeIsAnError(t *testing.T) {
	t.Parallel()
	newProject(t, sdks[0]).fails("test", "-run", "FuzzMute").has(`got through no handshake`)
}

func TestASavedCaseThatCannotBePlayedFails(t *testing.T) {
	t.Parallel()
	p := newProject(t, "gosdk")
	p.write("server.go", strings.Replace(p.read("server.go"), "ReadOnlyHint: true", "ReadOnlyHint: false", 1))
	p.write("testdata/mcpfuzz/FuzzCalc/saved.txt", "-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\nsend tools/call {\"name\":\"run\"}\n")
	p.fails("test", "-run", "FuzzCalc").has(`saved.txt cannot be played.*fuzz.Tools\("run"\) allows that`)
}
