package transcript

import (
	"strings"
	"syscall"
)

// signalNames has the signals that commonly end a process. Their descriptions differ between systems, and a key must not.
var signalNames = map[syscall.Signal]string{
	syscall.SIGABRT: "abrt", syscall.SIGALRM: "alrm", syscall.SIGBUS: "bus", syscall.SIGFPE: "fpe", syscall.SIGHUP: "hup",
	syscall.SIGILL: "ill", syscall.SIGINT: "int", syscall.SIGKILL: "kill", syscall.SIGPIPE: "pipe", syscall.SIGQUIT: "quit",
	syscall.SIGSEGV: "segv", syscall.SIGTERM: "term", syscall.SIGTRAP: "trap",
}

// CrashStatus makes a Crash.Status of how a process ended, given in the words of os.ProcessState.
func CrashStatus(exit string) string {
	if code, ok := strings.CutPrefix(exit, "exit status "); ok {
		return "status:" + code
	}
	description, ok := strings.CutPrefix(strings.TrimSuffix(exit, " (core dumped)"), "signal: ")
	if !ok {
		return ""
	}
	for signal, name := range signalNames {
		if signal.String() == description {
			return "signal:" + name
		}
	}
	return "signal:" + strings.ReplaceAll(description, " ", "-")
}
