package child_test

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"syscall"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
)

// start runs a shell script whose first line of output is the id of a descendant.
func start(t *testing.T, script string) (p *child.Process, descendant int) {
	t.Helper()
	p, err := child.Start(child.Command{Args: []string{"sh", "-c", script}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := fmt.Fscanln(bufio.NewReader(p.Out), &descendant); err != nil {
		t.Fatal(err)
	}
	return p, descendant
}

func alive(id int) bool { return syscall.Kill(id, 0) == nil }

func TestStopEndsWhatIgnoresTheSignal(t *testing.T) {
	p, descendant := start(t, `trap '' TERM; sleep 300 & echo $!; wait`)
	if exit := p.Stop(); !exit.Killed || alive(descendant) {
		t.Errorf("%+v, descendant alive: %v", exit, alive(descendant))
	}
}

func TestSurvivorsAreNamedAndEnded(t *testing.T) {
	p, descendant := start(t, `sleep 300 & echo $!; echo bye >&2; exit 3`)
	defer p.Close()
	if _, err := io.ReadAll(p.Out); err != nil {
		t.Errorf("the output did not end: %v", err)
	}
	exit := p.Wait()
	if exit.String() != "exit status 3" || !slices.Equal(exit.Survivors, []string{"sleep"}) || alive(descendant) || p.Log.String() != "bye\n" {
		t.Errorf("%+v, log %q, descendant alive: %v", exit, p.Log.String(), alive(descendant))
	}
}

func TestSweepEndsADaemon(t *testing.T) {
	p, daemon := start(t, `setsid sh -c 'echo $$; exec sleep 300' & wait`)
	if p.Close(); !alive(daemon) {
		t.Fatal("the daemon did not leave the group")
	}
	if child.Sweep(); alive(daemon) {
		t.Error("the daemon is alive")
	}
}

func TestSignalIsNamed(t *testing.T) {
	for _, script := range []string{`echo $$; kill -SEGV $$`, `echo $$; exit 139`} {
		p, _ := start(t, script)
		if exit := p.Wait(); exit.String() != "signal: segmentation fault" || exit.Killed {
			t.Errorf("%s: %+v", script, exit)
		}
		p.Close()
	}
}

// The shell itself stays small: tail keeps a line that never ends.
func TestMemoryOfADescendantCounts(t *testing.T) {
	const limit = 64 << 20
	p, err := child.Start(child.Command{Args: []string{"sh", "-c", "head -c 1000000000 /dev/zero | tail -n 1 >/dev/null"}, MaxMemory: limit})
	if err != nil {
		t.Fatal(err)
	}
	p.Wait()
	if exit := p.Close(); exit.OutOfMemory != limit || exit.Killed || exit.String() != "out of memory, above 64 MiB" {
		t.Errorf("got %#v", exit)
	}
}
