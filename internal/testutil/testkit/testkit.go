// Package testkit holds what the tests of several packages share.
package testkit

import (
	"encoding/binary"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"golang.org/x/tools/txtar"
	"pgregory.net/rapid"
)

// Check is rapid.Check with a fixed seed, unless -rapid.seed gives another, so that a run repeats.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_, _ = seed.Set("1"), flag.Set("rapid.nofailfile", "true")
	}
	rapid.Check(t, property)
}

// AsSaved returns text, by name, in the forms that editors and shells give to a file.
func AsSaved(text string) map[string][]byte {
	ends := func(end string) string { return strings.ReplaceAll(text, "\n", end) }
	wide := func(order binary.AppendByteOrder) (data []byte) {
		for _, unit := range utf16.Encode([]rune("\uFEFF" + ends("\r\n"))) {
			data = order.AppendUint16(data, unit)
		}
		return data
	}
	return map[string][]byte{
		"crlf":            []byte(ends("\r\n")),
		"cr":              []byte(ends("\r")),
		"bom":             []byte("\uFEFF" + text),
		"utf-16le":        wide(binary.LittleEndian),
		"utf-16be":        wide(binary.BigEndian),
		"trailing spaces": []byte(ends(" \t\u00a0\n")),
		"indented":        []byte(ends("\n  ")),
		"blank lines":     []byte("\n" + ends("\n\n")),
		"no last newline": []byte(strings.TrimSuffix(text, "\n")),
	}
}

// Extract writes the files of a txtar archive into dir, over any that are there, and returns dir.
func Extract(t *testing.T, dir, archive string) string {
	t.Helper()
	for _, f := range txtar.Parse([]byte(archive)).Files {
		path := filepath.Join(dir, f.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, f.Data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Module extracts an archive file into a new folder, which no go.work covers and whose path has no symbolic link.
func Module(t *testing.T, archiveFile string) string {
	t.Helper()
	t.Setenv("GOWORK", "off")
	archive, readErr := os.ReadFile(archiveFile)
	dir, linkErr := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(readErr, linkErr); err != nil {
		t.Fatal(err)
	}
	return Extract(t, dir, string(archive))
}
