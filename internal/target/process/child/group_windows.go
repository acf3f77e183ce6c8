package child

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A group is a job object, which ends its processes when it is closed, also by our own death.
type group struct {
	job    windows.Handle
	leader *os.Process
}

// A process group of its own keeps a console's Ctrl-C from a target, where it would look like a crash.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// newGroup does without a job if it gets none; the leader can still be killed.
func newGroup(leader *os.Process, maxMemory int64) *group {
	job, _ := windows.CreateJobObject(nil, nil)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_JOB_MEMORY
	limits.JobMemoryLimit = jobMemoryLimit(maxMemory)
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)),
		uint32(unsafe.Sizeof(limits)))
	if handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(leader.Pid)); err == nil {
		_, _ = windows.AssignProcessToJobObject(job, handle), windows.CloseHandle(handle)
	}
	return &group{job, leader}
}

func (g *group) kill()      { _, _ = windows.TerminateJobObject(g.job, 1), g.leader.Kill() }
func (g *group) terminate() { g.kill() }
func (g *group) release()   { _ = windows.CloseHandle(g.job) }

// A job also holds the system's helpers, such as the console host, so none of its members counts as a survivor.
func (g *group) empty() bool       { return true }
func (g *group) members() []string { return nil }

// killOrphans has nothing to do: no process leaves a job.
func killOrphans() {}

// signalOf names the status of an unhandled exception, such as an access violation.
func signalOf(state *os.ProcessState) string {
	if code := uint32(state.ExitCode()); code >= 0xC0000000 {
		return fmt.Sprintf("exception %#x", code)
	}
	return ""
}

func killed(e Exit) bool { return e.Code == 1 }
