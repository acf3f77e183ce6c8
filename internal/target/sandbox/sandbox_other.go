//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

var errUnsupported = errors.New("--sandbox works on Linux only; --scratch works everywhere, but confines nothing")

// Check reports why there can be no sandbox here.
func Check() error { return errUnsupported }

// Confine fails on this system.
func (Policy) Confine(*exec.Cmd) error { return errUnsupported }

// Explain returns err.
func Explain(err error) error { return err }

// Isolated is false on this system.
func Isolated() bool { return false }

// Isolate fails on this system.
func Isolate() (status int, err error) { return 0, errUnsupported }
