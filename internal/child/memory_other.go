//go:build unix && !linux

package child

import (
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// Each look starts a program, so there are fewer than on Linux.
const shortestPause, longestPause = 100 * time.Millisecond, 250 * time.Millisecond

// memoryOf returns the resident memory of each group.
func memoryOf(groups map[*group]*Process) map[*group]int64 {
	byID, used := groupsByID(groups), map[*group]int64{}
	table, _ := exec.Command("ps", "-A", "-o", "pgid=", "-o", "rss=").Output() // without ps there is no limit
	for line := range strings.Lines(string(table)) {
		var id int
		var kibibytes int64
		if _, err := fmt.Sscan(line, &id, &kibibytes); err == nil && byID[id] != nil {
			used[byID[id]] += kibibytes << 10
		}
	}
	return used
}
