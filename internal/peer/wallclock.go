package peer

import (
	"syscall"
	"time"
)

// WallClock returns the real time, also inside a bubble, where time.Now does not.
func WallClock() time.Time {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now)
	return time.Unix(0, now.Nano())
}
