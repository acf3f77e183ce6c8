//go:build unix && !linux

package child

import "syscall"

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// members is for a group that is not empty. Without /proc they have no names.
func (g *group) members() []string { return []string{"child"} }

// killOrphans has no way to find a process that has left its group.
func killOrphans() {}
