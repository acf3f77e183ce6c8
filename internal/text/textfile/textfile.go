// Package textfile reads text files however an editor saved them.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Lines splits a file at LF, CRLF or CR, and drops a byte order mark and
// trailing spaces. It accepts UTF-8, and UTF-16 with a mark. Errors start with
// name and the line.
func Lines(name string, data []byte) ([]string, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s:1: %w", name, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	var lines []string
	for line := range strings.Lines(text) {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("%s:%d: not UTF-8 text: save the file as UTF-8", name, len(lines)+1)
		}
		lines = append(lines, strings.TrimRight(line, " \t\n\u00a0"))
	}
	return lines, nil
}

// CheckFormat accepts the format versions from 1 to newest.
func CheckFormat(value string, newest int) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return fmt.Errorf("bad format version %q: want a whole number", value)
	}
	if n > newest {
		return fmt.Errorf("format %d is newer than this mcpfuzz, which reads up to %d: upgrade mcpfuzz", n, newest)
	}
	return nil
}
