package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/bundle"
)

// Read returns the entries of files and folders, each of which must have some.
func Read(paths ...string) (all []Entry, err error) {
	for _, path := range paths {
		entries, err := readPath(path)
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s holds no cases", path)
		}
		all = append(all, entries...)
	}
	return all, nil
}

// ReadOwn returns the cases of a bundle or an archive, which may have none.
func ReadOwn(path string) (files []testcase.File, err error) {
	entries, err := readFile(path)
	for _, e := range entries {
		if e.Case == nil {
			return nil, fmt.Errorf("%s holds an engine's inputs, and is no archive of cases", path)
		}
		files = append(files, testcase.File{Path: e.Path, Case: e.Case})
	}
	return files, err
}

func readPath(path string) (entries []Entry, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return readFile(path)
	}
	const maxErrors = 10
	var bad []error
	// With the separator, a link to a folder is followed.
	root := filepath.Clean(path) + string(filepath.Separator)
	err = filepath.WalkDir(root, func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || name == root:
			return err
		case d.IsDir() && strings.HasPrefix(d.Name(), "."):
			return fs.SkipDir
		case d.IsDir() || !mayHoldCases(d.Name()):
			return nil
		}
		if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
			return nil
		}
		found, err := readFile(name)
		if entries = append(entries, found...); err != nil && len(bad) < maxErrors {
			bad = append(bad, err)
		}
		return nil
	})
	return entries, errors.Join(append(bad, err)...)
}

func ext(name string) string { return strings.ToLower(filepath.Ext(name)) }

// mayHoldCases passes over the reports, baselines and unfinished files that lie among cases.
func mayHoldCases(name string) bool {
	if strings.HasPrefix(name, ".") || strings.HasSuffix(name, "baseline.txt") {
		return false
	}
	switch ext(name) {
	case ".txt", ".txtar", bundle.Ext, zipExt:
		return true
	case "": // engines give none
		return name != formatFile && name != "README" && name != "LICENSE"
	}
	return strings.HasPrefix(name, "clusterfuzz-testcase-")
}

func readFile(path string) ([]Entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > maxTotal {
		return nil, fmt.Errorf("%s: larger than %d MB", path, maxTotal>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if ext(path) == zipExt || bytes.HasPrefix(data, []byte(zipMagic)) && bytes.Contains(data, []byte(zipEnd)) {
		return readZip(path, data)
	}
	return parse(path, data)
}

// parse reads any form but a zip.
func parse(path string, data []byte) ([]Entry, error) {
	switch ext := ext(path); {
	case ext == bundle.Ext:
		files, err := bundle.Parse(path, data)
		return Entries(files), err
	case ext == ".txt" || ext == ".txtar" || bytes.Contains(data, []byte("-- steps --")):
		c, err := testcase.Parse(path, data)
		return []Entry{{Path: path, Case: c}}, err
	case ext == ".jsonl":
		return nil, fmt.Errorf("%s: JSON Lines are for other programs, and hold no cases", path)
	case isGoInput(data):
		input, err := parseGoInput(path, data)
		return []Entry{{Path: path, Input: input}}, err
	}
	return []Entry{{Path: path, Input: data}}, nil
}
