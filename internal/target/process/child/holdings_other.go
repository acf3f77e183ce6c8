//go:build !linux

package child

func (*group) running() []string { return nil }

func (*group) holdings() Holdings { return Holdings{} }
