// Package driverlib holds the libraries with which a client in another language takes its calls from mcpfuzz.
package driverlib

import _ "embed"

// A Library is one source file, which needs nothing but its language's standard library.
type Library struct {
	Name   string
	Source []byte
}

var (
	//go:embed mcpfuzz-driver.mjs
	javascript []byte
	//go:embed mcpfuzz_driver.py
	python []byte
)

// ByLanguage holds the libraries.
var ByLanguage = map[string]Library{
	"javascript": {"mcpfuzz-driver.mjs", javascript},
	"python":     {"mcpfuzz_driver.py", python},
}
