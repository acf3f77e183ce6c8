package store

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
)

// Go's engine keeps each input, in its cache and in testdata/fuzz, as a heading and a Go expression.
const (
	goPrefix  = "go test fuzz v"
	goHeading = goPrefix + "1"
)

func formatGoInput(input []byte) []byte {
	return fmt.Appendf(nil, "%s\n[]byte(%q)\n", goHeading, input)
}

func isGoInput(data []byte) bool {
	// Without the zeros, UTF-16 reads as ASCII.
	start := strings.ReplaceAll(string(data[:min(len(data), 64)]), "\x00", "")
	return strings.Contains(start, goPrefix)
}

func parseGoInput(path string, data []byte) (input []byte, err error) {
	lines, err := textfile.Lines(path, data)
	if err != nil {
		return nil, err
	}
	headed := false
	for i, line := range lines {
		line = strings.TrimSpace(line)
		quoted, opened := strings.CutPrefix(line, "[]byte(")
		quoted, closed := strings.CutSuffix(quoted, ")")
		switch text, err := strconv.Unquote(quoted); {
		case line == "":
		case !headed && line != goHeading:
			return nil, fmt.Errorf("%s:%d: want %q", path, i+1, goHeading)
		case !headed:
			headed = true
		case !opened || !closed || err != nil || input != nil:
			return nil, fmt.Errorf(`%s:%d: not an input of mcpfuzz: want a single []byte("...")`, path, i+1)
		default:
			input = append([]byte{}, text...)
		}
	}
	if input == nil {
		return nil, fmt.Errorf("%s:%d: truncated: the input is missing", path, len(lines))
	}
	return input, nil
}
