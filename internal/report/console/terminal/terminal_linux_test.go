package terminal

import (
	"os"
	"testing"
)

func TestColorOnATerminal(t *testing.T) {
	pty, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	defer func() { _ = pty.Close() }()
	for _, tt := range []struct {
		term, noColor string
		color, live   bool
	}{
		{"xterm", "", true, true},
		{"xterm", "1", false, true},
		{"dumb", "", false, false},
	} {
		t.Setenv("TERM", tt.term)
		t.Setenv("NO_COLOR", tt.noColor)
		if color, live := Color(pty), Columns(pty) > 0; color != tt.color || live != tt.live {
			t.Errorf("%+v: got color %t, live %t", tt, color, live)
		}
	}
}
