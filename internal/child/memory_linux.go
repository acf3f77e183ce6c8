package child

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

const shortestPause, longestPause = 10 * time.Millisecond, 100 * time.Millisecond

// memoryOf returns the resident memory of each group. It leaves out mapped files, which its processes share.
func memoryOf(groups map[*group]*Process) map[*group]int64 {
	byID, used := groupsByID(groups), map[*group]int64{}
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
			used[byID[id]] += (resident - shared) * int64(os.Getpagesize())
		}
	}
	return used
}
