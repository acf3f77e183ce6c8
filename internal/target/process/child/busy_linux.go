package child

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// Busy returns how long the threads of the command have run, or been ready to. It is zero where the system does not tell.
func (p *Process) Busy() (busy time.Duration) {
	p.mu.Lock()
	g := p.group
	p.mu.Unlock()
	entries, _ := os.ReadDir("/proc") // a partial list is still worth a look
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || g == nil {
			continue
		}
		if id, err := syscall.Getpgid(pid); err != nil || id != g.id {
			continue
		}
		threads, _ := filepath.Glob("/proc/" + entry.Name() + "/task/*/schedstat")
		for _, path := range threads {
			data, _ := os.ReadFile(path) // it may have ended since
			var running, waiting time.Duration
			_, _ = fmt.Sscan(string(data), &running, &waiting)
			busy += running + waiting
		}
	}
	return busy
}
