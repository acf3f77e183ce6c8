//go:build !linux || race

package inproc

// resident is not known here, or is mostly the race detector's, for which the target is not to blame.
func resident() uint64 { return 0 }
