// Package relay gives a stdio client an executable to start as its server: this
// program under another name, which joins its standard streams to a socket.
//
// The socket lies beside the executable, since clients filter their children's environment.
package relay

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

// Name is the name of the executable, and so of its process.
const Name = "mcpfuzz-relay"

const socketName = "socket"

// Main relays and exits if this program was started as the relay, and otherwise returns.
func Main() {
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") != Name {
		return
	}
	conn, err := net.Dial("unix", filepath.Join(filepath.Dir(os.Args[0]), socketName))
	if err != nil {
		fmt.Fprintln(os.Stderr, Name+":", err)
		os.Exit(1)
	}
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_, _ = os.Stdin.Close(), conn.(*net.UnixConn).CloseWrite()
	}()
	// Clients learn that a server is gone from its exit, so the end of the output is the end of the process.
	_, _ = io.Copy(os.Stdout, conn)
	os.Exit(0)
}

// A Station is one executable, and the socket on which its processes call. It must be closed.
type Station struct {
	// Path is the executable.
	Path     string
	listener *net.UnixListener
}

// Open makes a station in a folder that only this user can enter.
func Open() (*Station, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mcpfuzz-")
	if err != nil {
		return nil, err
	}
	s := &Station{Path: filepath.Join(dir, Name)}
	if strings.EqualFold(filepath.Ext(self), ".exe") {
		s.Path += ".exe"
	}
	if err = link(self, s.Path); err == nil {
		s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, socketName)})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making the relay: %w", err), os.RemoveAll(dir))
	}
	return s, nil
}

// link prefers a hard link, which keeps its name when a client resolves the path.
func link(from, to string) error {
	if os.Link(from, to) == nil || os.Symlink(from, to) == nil {
		return nil
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o700)
}

// Close removes the executable, and takes no more calls.
func (s *Station) Close() {
	_, _ = s.listener.Close(), os.RemoveAll(filepath.Dir(s.Path))
}
