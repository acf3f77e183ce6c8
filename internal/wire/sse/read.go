// Package sse reads and writes event streams, as the WHATWG HTML standard defines them.
package sse

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// An Event is one block of a stream. Blocks without data are reported too,
// since their id and retry count.
type Event struct {
	Type    string
	Data    string
	HasData bool
	ID      string // of this block only
	HasID   bool
	Retry   string // milliseconds, all digits, or ""
}

// IsMessage reports whether the event carries an MCP message.
func (e Event) IsMessage() bool { return e.Data != "" && (e.Type == "" || e.Type == "message") }

// ErrTooLong ends a stream whose event exceeds the limit.
var ErrTooLong = errors.New("event too long")

// Read calls each for every whole event until the stream ends. It returns nil at a clean end.
func Read(r io.Reader, limit int, each func(Event)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 0, 1024), limit)
	lines.Split(splitLines())
	var e Event
	var data strings.Builder
	for first := true; lines.Scan(); first = false {
		line := lines.Text()
		if first {
			line = strings.TrimPrefix(line, "\uFEFF")
		}
		if line == "" {
			if e.Data = data.String(); e.HasData || e.HasID || e.Retry != "" {
				each(e)
			}
			e = Event{}
			data.Reset()
			continue
		}
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case name == "data":
			if e.HasData {
				data.WriteByte('\n')
			}
			e.HasData = true
			if data.WriteString(value); data.Len() > limit {
				return ErrTooLong
			}
		case name == "event":
			e.Type = value
		case name == "id" && !strings.Contains(value, "\x00"):
			e.ID, e.HasID = value, true
		case name == "retry" && value != "" && strings.Trim(value, "0123456789") == "":
			e.Retry = value
		}
	}
	if e.Retry != "" { // unlike the rest of an event, it takes effect without the blank line
		each(Event{Retry: e.Retry})
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return ErrTooLong
	}
	return lines.Err()
}

// splitLines ends a line at CR without waiting for an LF that may never come.
func splitLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(data []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		i := bytes.IndexAny(data[from:], "\r\n")
		if i < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		i += from
		afterCR, searched = data[i] == '\r', 0
		return i + 1, data[start:i], nil
	}
}
