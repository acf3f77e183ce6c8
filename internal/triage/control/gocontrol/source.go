package gocontrol

import (
	"bytes"
	"embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

// source holds the controls. The go command passes over a folder whose name starts with _, so this module needs no SDK.
//
// The words of a file's name say which builds take it: server or client, function or program.
// A file whose first line is "// Needs PACKAGE: TEXT" is left out unless the release has that text in that package.
//
//go:embed _source/*/*.go
var source embed.FS

// An sdk is a Go module that controls can be built on.
type sdk struct {
	module, folder string
	// entry names, for each side, a function that the linker keeps only if a program plays that side with the SDK.
	entry map[schema.Side]string
	// packages are what the control of each side imports.
	packages map[schema.Side]string
}

var sdks = []*sdk{
	{
		module: "github.com/modelcontextprotocol/go-sdk", folder: "gosdk",
		entry:    map[schema.Side]string{schema.Server: "mcp.NewServer", schema.Client: "mcp.NewClient"},
		packages: map[schema.Side]string{schema.Server: "mcp", schema.Client: "mcp"},
	},
	{
		module: "github.com/mark3labs/mcp-go", folder: "mcpgo",
		entry:    map[schema.Side]string{schema.Server: "server.(*MCPServer).HandleMessage", schema.Client: "client.(*Client).Initialize"},
		packages: map[schema.Side]string{schema.Server: "server", schema.Client: "client"},
	},
}

func sdkOf(module string) *sdk {
	if i := slices.IndexFunc(sdks, func(s *sdk) bool { return s.module == module }); i >= 0 {
		return sdks[i]
	}
	return nil
}

// files returns the source of one control by file name. root is the folder of the SDK's release.
func (s *sdk) files(root string, side schema.Side, function bool) (map[string][]byte, error) {
	unwanted := []string{"server", "function"}
	if side == schema.Server {
		unwanted[0] = "client"
	}
	if function {
		unwanted[1] = "program"
	}
	files := map[string][]byte{}
	for _, folder := range []string{"common", s.folder} {
		paths, _ := fs.Glob(source, "_source/"+folder+"/*.go") // the pattern is well-formed
		for _, file := range paths {
			name := path.Base(file)
			words := strings.Split(strings.TrimSuffix(name, ".go"), "_")
			if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(unwanted, word) }) {
				continue
			}
			text, err := source.ReadFile(file)
			if err != nil {
				return nil, err
			}
			if !fits(text, root) {
				continue
			}
			if name = folder + "_" + name; function { // a test binary reaches nothing else without a main function
				name = strings.TrimSuffix(name, ".go") + "_test.go"
			}
			files[name] = text
		}
	}
	return files, nil
}

// fits reports whether a release has what a file needs. Its source tells that for a fork or an untagged commit too.
func fits(file []byte, root string) bool {
	first, _, _ := strings.Cut(string(file), "\n")
	need, conditional := strings.CutPrefix(strings.TrimSpace(first), "// Needs ")
	if !conditional {
		return true
	}
	pkg, text, _ := strings.Cut(need, ": ")
	entries, _ := os.ReadDir(filepath.Join(root, pkg)) // a package that is not there has nothing
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		if !strings.HasSuffix(e.Name(), ".go") || strings.HasSuffix(e.Name(), "_test.go") {
			return false
		}
		found, _ := fileContains(filepath.Join(root, pkg, e.Name()), text)
		return found
	})
}

// fileContains reads in pieces, since an executable may be large.
func fileContains(path, text string) (bool, error) {
	f, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = f.Close() }()
	piece := make([]byte, 256<<10)
	for offset := int64(0); ; offset += int64(len(piece) - len(text)) {
		n, err := f.ReadAt(piece, offset)
		if bytes.Contains(piece[:n], []byte(text)) {
			return true, nil
		}
		if errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
}
