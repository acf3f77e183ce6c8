//go:build !unix

package inproc

import "time"

func cpuTime() (time.Duration, bool) { return 0, false }
