package terminal

import (
	"io"
	"os"
	"testing"
)

func TestNullDeviceIsNoTerminal(t *testing.T) {
	f, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	if Color(f) || Color(io.Discard) {
		t.Error("colour is on")
	}
}
