// Package textfile reads text files however an editor saved them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Lines splits a file at LF, CRLF or CR, and drops a byte order mark and
// trailing spaces. It accepts UTF-8, and UTF-16 with a mark. Errors start with
// name and the line.
func Lines(name string, data []byte) ([]string, error) {
	text := strings.TrimPrefix(decode(data), "\uFEFF")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	var lines []string
	for line := range strings.Lines(text) {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("%s:%d: not UTF-8 text: save the file as UTF-8", name, len(lines)+1)
		}
		lines = append(lines, strings.TrimRight(line, " \t\n\u00a0"))
	}
	return lines, nil
}

func decode(data []byte) string {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return string(data)
	}
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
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
