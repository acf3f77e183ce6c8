// Package testkit holds what the tests of several packages share.
package testkit

import (
	"encoding/binary"
	"flag"
	"strings"
	"testing"
	"unicode/utf16"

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
