//go:build go1.23

package goagent

import (
	"syscall"
	"time"
)

func processorTime() (sum time.Duration) {
	var created, exited, kernel, user syscall.Filetime
	self, _ := syscall.GetCurrentProcess()
	_ = syscall.GetProcessTimes(self, &created, &exited, &kernel, &user) // they stay zero
	for _, t := range []syscall.Filetime{kernel, user} {
		sum += time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100
	}
	return sum
}
