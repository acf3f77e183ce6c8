package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

func bubblewrap() (string, error) {
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", errors.New("--sandbox needs bubblewrap, and there is no bwrap on the PATH: install the package bubblewrap")
	}
	return path, nil
}

// Check reports why there can be no sandbox here, by trying one.
func Check() error { return check() }

var check = sync.OnceValue(func() error {
	path, err := bubblewrap()
	if err != nil {
		return err
	}
	cmd := exec.Command(path, "--version")
	if err := (Policy{}).Confine(cmd); err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("--sandbox cannot be had here, since bubblewrap fails (%w): %s\n"+
			"It needs user namespaces, which containers and some systems forbid", err, bytes.TrimSpace(out))
	}
	return nil
})

// Confine changes a command that has not been started, so that it runs in a sandbox. It will lead a process group.
func (p Policy) Confine(cmd *exec.Cmd) error {
	path, err := bubblewrap()
	if err := errors.Join(err, cmd.Err); err != nil {
		return err
	}
	// With process ids of its own it can signal nothing outside. Root would keep its capabilities, and could mount anew.
	args := []string{
		path, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL", "--die-with-parent",
		"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--remount-ro", "/proc",
	}
	if !p.Loopback {
		args = append(args, "--unshare-net")
	} else if !Isolated() {
		return errors.New("the sandbox would share a network that is not cut off")
	}
	for _, socket := range hostSockets() {
		if isSocket(socket) {
			args = append(args, "--ro-bind", "/dev/null", socket)
		}
	}
	for _, dir := range p.Writable {
		args = append(args, "--bind", dir, dir)
	}
	cmd.Path, cmd.Args = path, slices.Concat(args, []string{"--", cmd.Path}, cmd.Args[1:])
	// A session of its own takes the terminal away. bubblewrap's --new-session would also leave the group, whose memory is watched.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	return nil
}

// Explain turns the error of a confined command's Wait into what it would be without the sandbox:
// bubblewrap reports a signal as a shell does.
func Explain(err error) error {
	var exit *exec.ExitError
	if errors.As(err, &exit) && exit.ExitCode() > 128 && exit.ExitCode() < 128+32 {
		return fmt.Errorf("signal: %v", syscall.Signal(exit.ExitCode()-128))
	}
	return err
}
