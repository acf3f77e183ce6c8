package child

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// folders returns the folder in /proc of each member. It reads no file of the others, since it is called for each case.
func (g *group) folders() (dirs []string) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer closeAll(proc)
	names, _ := proc.Readdirnames(0) // a partial list is still worth a look
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if id, err := syscall.Getpgid(pid); err == nil && id == g.id {
				dirs = append(dirs, "/proc/"+name)
			}
		}
	}
	return dirs
}

func (g *group) running() (names []string) {
	for _, dir := range g.folders() {
		if name, err := os.ReadFile(dir + "/comm"); err == nil {
			names = append(names, strings.TrimSpace(string(name)))
		}
	}
	return names
}

func (g *group) holdings() Holdings {
	h := Holdings{Processes: g.running()}
	for _, dir := range g.folders() {
		descriptors, _ := os.ReadDir(dir + "/fd") // it may have ended since
		for _, fd := range descriptors {
			if target, _ := os.Readlink(dir + "/fd/" + fd.Name()); strings.HasPrefix(target, "socket:") {
				h.Sockets++
			} else {
				h.Files++
			}
		}
	}
	return h
}
