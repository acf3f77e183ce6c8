//go:build unix

package child

import (
	"os"
	"syscall"
)

// A group is a process group. Having its own also keeps a terminal's Ctrl-C from
// reaching a target, where it would look like a crash.
type group struct{ id int }

func newGroup(leader *os.Process, _ int64) *group { return &group{leader.Pid} }

func groupsByID(groups map[*group]*Process) map[int]*group {
	byID := map[int]*group{}
	for g := range groups {
		byID[g.id] = g
	}
	return byID
}

func (g *group) kill()      { _ = syscall.Kill(-g.id, syscall.SIGKILL) }
func (g *group) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }
func (g *group) release()   { g.awaitEmpty() }

// empty is for after the leader has been waited for. It reaps the members that have become our children.
func (g *group) empty() bool {
	for {
		if pid, _ := syscall.Wait4(-g.id, nil, syscall.WNOHANG, nil); pid <= 0 {
			return syscall.Kill(-g.id, 0) != nil
		}
	}
}

func signalOf(state *os.ProcessState) string {
	status, _ := state.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return status.Signal().String()
	}
	// A shell reports the signal that ended its command in this way.
	if n := status.ExitStatus() - 128; n > 0 && n < 32 {
		return syscall.Signal(n).String()
	}
	return ""
}

func killed(e Exit) bool { return e.Signal == syscall.SIGKILL.String() }
