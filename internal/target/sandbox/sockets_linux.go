package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// socketsEnv hands the list to an isolated process, whose /proc/net/unix is empty.
const socketsEnv = "MCPFUZZ_SANDBOX_SOCKETS"

// hostSockets lists the Unix sockets of services such as Docker, D-Bus or a database. Neither a network
// namespace nor a read-only mount keeps a process from connecting to one, so each has to be covered.
var hostSockets = sync.OnceValue(func() (sockets []string) {
	if Isolated() {
		return strings.Split(os.Getenv(socketsEnv), "\n")
	}
	table, _ := os.ReadFile("/proc/net/unix")
	var paths []string
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			paths = append(paths, "/"+path)
		}
	}
	// The table lacks a socket that was mounted into a container.
	for _, pattern := range []string{"/run/*", "/run/*/*", "/run/user/*/*"} {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	for _, path := range paths {
		real, err := filepath.EvalSymlinks(path)
		// The relays of another run come and go, and covering one that has gone would fail the start.
		isRelay := filepath.Base(real) == "socket" && strings.HasPrefix(filepath.Base(filepath.Dir(real)), "mcpfuzz-")
		if err == nil && isSocket(real) && !isRelay && !strings.HasPrefix(real, "/dev/") {
			sockets = append(sockets, real)
		}
	}
	slices.Sort(sockets)
	return slices.Compact(sockets)
})

func isSocket(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSocket != 0
}
