package store

import (
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/bundle"
	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// IsFile reports whether path names a corpus of one file, an archive or a bundle, and not a folder.
func IsFile(path string) bool { return ext(path) == zipExt || ext(path) == bundle.Ext }

// TextName returns the name of a case in a folder.
func TextName(c *testcase.Case) string { return c.Hash() + ".txt" }

// WriteText replaces an archive or a bundle with the cases, or adds them to a folder.
func WriteText(path string, cases []*testcase.Case) error {
	cases = Distinct(cases)
	var files []file
	switch ext(path) {
	case bundle.Ext:
		return atomicfile.Write(path, bundle.Format(cases))
	case zipExt:
		files = append(files, file{formatFile, []byte(bundle.Heading())})
	}
	for _, c := range cases {
		files = append(files, file{TextName(c), c.Text()})
	}
	return write(path, files)
}

// Inputs returns the byte form of cases, which must be for one side. That form is one
// session, so it leaves out the cases that have earlier ones.
func Inputs(cases []*testcase.Case) (inputs [][]byte, leftOut []*testcase.Case, err error) {
	for _, c := range cases {
		switch {
		case c.Target != cases[0].Target:
			return nil, nil, errors.New("an engine's inputs are for one side, and there are cases for both: choose one with --side")
		case len(c.Before) > 0:
			leftOut = append(leftOut, c)
		default:
			inputs = append(inputs, c.Encode())
		}
	}
	return inputs, leftOut, nil
}

// WriteGoInputs adds inputs to a folder such as testdata/fuzz/FuzzServer, named as Go's engine would name them.
func WriteGoInputs(path string, inputs [][]byte) error {
	var files []file
	for _, input := range inputs {
		data := formatGoInput(input)
		files = append(files, file{fmt.Sprintf("%x", sha256.Sum256(data))[:16], data})
	}
	return write(path, files)
}

// WriteInputs writes a seed zip, or adds inputs to a folder, named as libFuzzer would name them.
func WriteInputs(path string, inputs [][]byte) error {
	var files []file
	for _, input := range inputs {
		files = append(files, file{fmt.Sprintf("%x", sha1.Sum(input)), input})
	}
	return write(path, files)
}

func write(path string, files []file) error {
	if ext(path) == zipExt {
		slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
		data, err := formatZip(slices.CompactFunc(files, func(a, b file) bool { return a.name == b.name }))
		if err != nil {
			return err
		}
		return atomicfile.Write(path, data)
	}
	for _, f := range files {
		// One of the same name does the same, and somebody may have added a comment to it.
		name := filepath.Join(path, f.name)
		if _, err := os.Stat(name); err != nil {
			if err := atomicfile.Write(name, f.data); err != nil {
				return err
			}
		}
	}
	return nil
}
