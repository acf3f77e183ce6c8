package child

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// adopt makes orphans our children and not init's, so that they can be found.
var adopt = sync.OnceFunc(func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) })

func attributes() *syscall.SysProcAttr {
	adopt()
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

type status struct {
	id, parent, group int
	name, state       string
}

func processes() (all []status) {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range paths {
		data, _ := os.ReadFile(path) // it may have ended since
		id, rest, _ := strings.Cut(string(data), " (")
		end := strings.LastIndex(rest, ") ")
		if end < 0 {
			continue
		}
		s := status{name: rest[:end]}
		if _, err := fmt.Sscan(id+rest[end+1:], &s.id, &s.state, &s.parent, &s.group); err == nil {
			all = append(all, s)
		}
	}
	return all
}

func (g *group) members() (names []string) {
	for _, s := range processes() {
		if s.group == g.id && s.state != "Z" {
			names = append(names, s.name)
		}
	}
	return names
}

// killOrphans goes round again, since the children of each orphan become ours in turn.
func killOrphans() {
	for found, round := true, 0; found && round < 100; round++ {
		found = false
		for _, s := range processes() {
			if s.name == "bwrap" && s.id == s.group {
				continue // the sandbox of a Go function, which its runner ends
			}
			if s.parent == os.Getpid() && s.group != syscall.Getpgrp() && syscall.Kill(s.id, syscall.SIGKILL) == nil {
				_, _ = syscall.Wait4(s.id, nil, 0, nil)
				found = true
			}
		}
	}
}
