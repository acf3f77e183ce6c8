package child

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

const shortestPause, longestPause = 10 * time.Millisecond, 100 * time.Millisecond

// usageOf returns the usage of each group. Its resident memory leaves out mapped files, which its processes share.
func usageOf(groups map[*group]*Process) map[*group]usage {
	byID, used := groupsByID(groups), map[*group]usage{}
	proc, err := os.Open("/proc")
	if err != nil {
		return used
	}
	defer closeAll(proc)
	names, _ := proc.Readdirnames(0) // a partial list is still worth a look
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		if id, err := syscall.Getpgid(pid); err == nil && byID[id] != nil {
			data, _ := os.ReadFile("/proc/" + name + "/statm") // it may have ended since
			var size, resident, shared int64
			_, _ = fmt.Sscan(string(data), &size, &resident, &shared)
			data, _ = os.ReadFile("/proc/" + name + "/schedstat")
			var running, waiting time.Duration
			_, _ = fmt.Sscan(string(data), &running, &waiting)
			sum := used[byID[id]]
			used[byID[id]] = usage{sum.memory + (resident-shared)*int64(os.Getpagesize()), sum.starved + waiting}
		}
	}
	return used
}
