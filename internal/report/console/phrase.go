package console

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Number groups the digits of a count, as in 51,200.
func Number[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count joins a number and a noun whose plural is regular.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Wrap breaks text between words, into lines of at most width characters. A longer word has a line to itself.
func Wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && utf8.RuneCountInString(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// CoverageUnit puts a unit of coverage, as report.json names it, in plain words.
func CoverageUnit(unit string) string {
	switch unit {
	case "edges":
		return "code branches"
	case "response kinds":
		return "kinds of response"
	}
	return unit
}
