package store

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/textfile"
)

// Go's engine keeps each input, in its cache and in testdata/fuzz, as a heading and a Go expression.
const (
	goPrefix  = "go test fuzz v"
	goHeading = goPrefix + "1"
)

func formatGoInput(input []byte) []byte {
	return fmt.Appendf(nil, "%s\n[]byte(%q)\n", goHeading, input)
}

func parseGoInput(path string, data []byte) (input []byte, err error) {
	lines, err := textfile.Lines(path, data)
	if err != nil {
		return nil, err
	}
	if lines[0] != goHeading {
		return nil, fmt.Errorf("%s:1: want %q", path, goHeading)
	}
	for i, line := range lines[1:] {
		if line == "" {
			continue
		}
		quoted, opened := strings.CutPrefix(strings.TrimSpace(line), "[]byte(")
		quoted, closed := strings.CutSuffix(quoted, ")")
		text, err := strconv.Unquote(quoted)
		if !opened || !closed || err != nil || input != nil {
			return nil, fmt.Errorf(`%s:%d: not an input of mcpfuzz: want a single []byte("...")`, path, i+2)
		}
		input = append([]byte{}, text...)
	}
	if input == nil {
		return nil, fmt.Errorf("%s:%d: truncated: the input is missing", path, len(lines))
	}
	return input, nil
}
