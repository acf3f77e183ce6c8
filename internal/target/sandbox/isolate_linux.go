package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
)

// outerEnv names the network namespace that an isolated process has left.
const outerEnv = "MCPFUZZ_SANDBOX_OUTER"

func network() string {
	name, _ := os.Readlink("/proc/self/ns/net")
	return name
}

// Isolated reports whether Isolate has started this process.
func Isolated() bool {
	outer := os.Getenv(outerEnv)
	return strings.HasPrefix(outer, "net:") && outer != network()
}

// Isolate runs this program again, with the same arguments, in a network that has only loopback.
// It passes signals on, and returns the exit status.
func Isolate() (status int, err error) {
	if network() == "" {
		return 0, errors.New("--sandbox needs /proc")
	}
	path, pathErr := bubblewrap()
	self, selfErr := os.Executable()
	info, infoWriter, pipeErr := os.Pipe()
	defer func() { _, _ = info.Close(), infoWriter.Close() }()
	if err := errors.Join(pathErr, selfErr, pipeErr); err != nil {
		return 0, err
	}
	args := []string{"--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", "--info-fd", "3", "--", self}
	if os.Getuid() == 0 {
		args = append([]string{"--unshare-user"}, args...) // root in a container may not make a network without it
	}
	cmd := exec.Command(path, append(args, os.Args[1:]...)...)
	cmd.Env = append(os.Environ(), outerEnv+"="+network(), socketsEnv+"="+strings.Join(hostSockets(), "\n"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdin, os.Stdout, os.Stderr, []*os.File{infoWriter}
	// Ctrl-C must not reach bubblewrap, which would end at once, before the reports are written.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	_ = infoWriter.Close()
	var started struct {
		ID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&started) != nil || started.ID <= 0 {
		return 0, fmt.Errorf("--sandbox cannot be had here: bubblewrap made no network namespace (%v)", cmd.Wait())
	}
	go func() {
		for received := range signals {
			_ = syscall.Kill(started.ID, received.(syscall.Signal))
		}
	}()
	err = cmd.Wait()
	if status = cmd.ProcessState.ExitCode(); status < 0 || status > 2 {
		return 0, fmt.Errorf("the run in the sandbox ended with %w", Explain(err))
	}
	return status, nil
}
