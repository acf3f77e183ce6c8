// Package program fuzzes a server that is built inside main, by running that very program.
//
//	func FuzzServerStdio(f *testing.F) {
//		program.Server{Package: "../cmd/server", Args: []string{"--root", "{scratch}"}}.Fuzz(f)
//	}
//
// The main package is built with coverage counters, in its own module, and runs as a child process on the real clock.
// Each process has a new, empty folder as its working folder and HOME.
//
// go test plays the saved cases and the fixed cases, as mcpfuzz check does. go test -fuzz goes on to search, guided by
// the program's coverage, until a finding fails, and saves its case under testdata/mcpfuzz.
package program

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/engine/gotest"
	"github.com/mcpfuzz/mcpfuzz/internal/search/goprogram"
	"github.com/mcpfuzz/mcpfuzz/internal/target/examples"
	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/testbin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// A Server says how to start a server. Package, Scratch and Examples are paths from the test's folder.
type Server struct {
	// Package is the folder of the main package.
	Package string
	// Args are its arguments, and Env holds NAME=value settings. In both, {scratch} stands
	// for the process's working folder, and {port} for a free port.
	Args, Env []string
	// URL is where it serves HTTP, such as http://127.0.0.1:{port}/mcp. Without one it is spoken to on stdio.
	URL string
	// Header is added to every HTTP request. Its values appear in no case and no finding.
	// SecondHeader is the same for a second user, to check that neither can use what belongs to the other.
	Header, SecondHeader http.Header
	// Scratch is a folder of files that the server needs. Each working folder starts as a copy of it.
	Scratch string

	// Tools allows calls of tools that are not marked readOnlyHint; "*" allows every tool.
	Tools []string
	// Examples is a TOML file of arguments that get past the tools' checks.
	Examples string
	// Revisions limits fuzzing to some revisions.
	Revisions []schema.Revision
	// Deadline is how long a call may take before it counts as never answered. The default is 15 seconds.
	Deadline time.Duration
	// Strict makes the faults of the SDK fail like any other finding.
	Strict bool
}

// Fuzz is the body of a fuzz function, for go test with or without -fuzz.
func (s Server) Fuzz(f *testing.F) {
	f.Helper()
	settings, err := s.settings()
	if err == nil {
		err = goprogram.Test(f, settings)
	}
	if err != nil {
		f.Fatal("mcpfuzz: ", err)
	}
}

func (s Server) settings() (settings testbin.Settings, err error) {
	if s.Package == "" {
		return settings, errors.New("program.Server needs a Package: the folder of the main package, from that of the test")
	}
	if s.Deadline < 0 {
		return settings, fmt.Errorf("program.Server has the Deadline %v: want a time above zero", s.Deadline)
	}
	for _, rev := range s.Revisions {
		if schema.For(rev) == nil {
			return settings, fmt.Errorf("program.Server has the unknown revision %q: want one of %v", rev, schema.Revisions())
		}
	}
	dir, err := filepath.Abs(s.Package)
	if err != nil {
		return settings, err
	}
	seed, err := scratch.ReadSeed(s.Scratch)
	if err != nil {
		return settings, fmt.Errorf("program.Server's Scratch: %w", err)
	}
	base := &profile.Profile{Side: schema.Server, Allowed: s.Tools, Revisions: s.Revisions, Deadline: s.Deadline}
	if s.Examples != "" {
		set, err := examples.Read(s.Examples)
		if err != nil {
			return settings, fmt.Errorf("program.Server's Examples: %w", err)
		}
		set.AddTo(base)
	}
	return testbin.Settings{
		Profile: base, Baseline: gotest.DefaultBaseline, Strict: s.Strict, Seed: seed.Dir(),
		Program: &testbin.Program{Dir: dir, Args: s.Args, Env: s.Env, URL: s.URL, Header: s.Header, SecondHeader: s.SecondHeader},
	}, nil
}
