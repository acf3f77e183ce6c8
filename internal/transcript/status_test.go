package transcript

import (
	"syscall"
	"testing"
)

func TestCrashStatus(t *testing.T) {
	for exit, want := range map[string]string{
		"exit status 3": "status:3",
		"signal: " + syscall.SIGSEGV.String() + " (core dumped)": "signal:segv",
		"signal: bad system call":                                "signal:bad-system-call",
		"read: file already closed":                              "",
	} {
		if got := CrashStatus(exit); got != want {
			t.Errorf("%q: got %q, want %q", exit, got, want)
		}
	}
}
