package record

import (
	"bufio"
	"bytes"
	"io"
)

// relay copies from src to dst unchanged, and lets read look at each piece before it goes
// on. So a request is always noted before its response can be.
func relay(dst io.Writer, src io.Reader, read func(io.Reader)) error {
	l := &lagging{dst: dst, src: src}
	read(l)
	if _, err := io.Copy(io.Discard, l); err != nil { // whatever was too long for read
		return err
	}
	return l.flush()
}

// A lagging reader passes on what it has read when it is asked for more.
type lagging struct {
	dst  io.Writer
	src  io.Reader
	held bytes.Buffer
	err  error
}

func (l *lagging) Read(p []byte) (n int, err error) {
	if err := l.flush(); err != nil {
		l.err = err
	}
	if l.err == nil {
		n, l.err = l.src.Read(p)
		l.held.Write(p[:n])
	}
	return n, l.err
}

func (l *lagging) flush() error {
	_, err := l.held.WriteTo(l.dst)
	return err
}

// eachLine passes over the lines that are longer than maxMessage.
func eachLine(r io.Reader, do func(string)) {
	var line []byte
	for in := bufio.NewReader(r); ; {
		piece, more, err := in.ReadLine()
		if err != nil {
			return
		}
		if len(line) <= maxMessage {
			line = append(line, piece...)
		}
		if !more {
			do(string(line))
			line = line[:0]
		}
	}
}
