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

// usageOf returns the resident memory of each group.
func usageOf(groups map[*group]*Process) map[*group]usage {
	byID, used := groupsByID(groups), map[*group]usage{}
	table, _ := exec.Command("ps", "-A", "-o", "pgid=", "-o", "rss=").Output() // without ps there is no limit
	for line := range strings.Lines(string(table)) {
		var id int
		var kibibytes int64
		if _, err := fmt.Sscan(line, &id, &kibibytes); err == nil && byID[id] != nil {
			used[byID[id]] = usage{memory: used[byID[id]].memory + kibibytes<<10}
		}
	}
	return used
}
