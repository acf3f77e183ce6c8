//go:build go1.23 && unix

package goagent

import (
	"syscall"
	"time"
)

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it stays zero
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
