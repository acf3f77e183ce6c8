package main

import (
	"bufio"
	"bytes"
	"io"
)

// trimmedLines drops the whitespace at the end of each line. It is legal there, but go-sdk v1.9.1 ends the session on it.
type trimmedLines struct {
	io.Closer
	source *bufio.Reader
	line   []byte
}

func trimLines(in io.ReadCloser) io.ReadCloser {
	return &trimmedLines{Closer: in, source: bufio.NewReader(in)}
}

func (t *trimmedLines) Read(p []byte) (int, error) {
	if len(t.line) == 0 {
		line, err := t.source.ReadBytes('\n')
		if len(line) == 0 {
			return 0, err
		}
		t.line = append(bytes.TrimRight(line, " \t\r\n"), '\n')
	}
	n := copy(p, t.line)
	t.line = t.line[n:]
	return n, nil
}
