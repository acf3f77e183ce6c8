//go:build unix

package inproc

import (
	"syscall"
	"time"
)

// cpuTime returns how long this process has run on a core, and whether that is known.
func cpuTime() (time.Duration, bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil
}
