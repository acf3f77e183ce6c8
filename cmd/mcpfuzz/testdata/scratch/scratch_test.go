// Package scratch holds fuzz functions whose tools write files.
package scratch

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

var server = fixture.Server{Tools: []fixture.Tool{
	{Name: "consume", Input: `{"type":"object"}`, Call: func(*fixture.Request) (string, error) {
		if path, _ := filepath.Abs("note.txt"); os.Remove(path) == nil {
			panic("lost " + path)
		}
		return fixture.Text("nothing left"), nil
	}},
	{Name: "reach", Input: `{"type":"object"}`, Call: func(*fixture.Request) (string, error) {
		write := func(path string) bool { return os.WriteFile(path, nil, 0o600) == nil }
		text := fmt.Sprintf("home=%s inside=%v outside=%v", os.Getenv("HOME"), write("own.txt"), write(os.Getenv("OUTSIDE")))
		return fixture.Text(text), nil
	}},
}}

func FuzzSeeded(f *testing.F) {
	fuzz.StdioServer(server.ServeStdio, fuzz.Scratch("testdata/seed"), fuzz.Examples("testdata/examples.toml")).Fuzz(f)
}

// FuzzPlain writes into its package's folder, unless it is given --scratch.
func FuzzPlain(f *testing.F) { fuzz.StdioServer(server.ServeStdio).Fuzz(f) }
