// Package sandbox runs a command under bubblewrap, with no network and a file system that it cannot change.
package sandbox

// A Policy says what a confined command may still do.
type Policy struct {
	// Writable are the folders that it may change.
	Writable []string
	// Loopback shares the network of this process, which Isolate must have cut down to loopback.
	// Otherwise the command has a loopback of its own.
	Loopback bool
}
