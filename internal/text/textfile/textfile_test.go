package textfile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
)

func TestLines(t *testing.T) {
	for _, data := range []string{"é\n\n b\n", "\uFEFFé \r\n\r b", "\xff\xfe\xe9\x00\n\x00\n\x00 \x00b\x00"} {
		if got, err := textfile.Lines("f", []byte(data)); err != nil || !slices.Equal(got, []string{"é", "", " b"}) {
			t.Errorf("%q: got %q, error %v", data, got, err)
		}
	}
}

func TestOtherEncodingsAreRefused(t *testing.T) {
	for name, data := range map[string]string{"Latin-1": "a\n\xe9", "UTF-16 without a mark": "\n\x00a\x00"} {
		if _, err := textfile.Lines("f", []byte(data)); err == nil || !strings.HasPrefix(err.Error(), "f:2: not UTF-8") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCheckFormat(t *testing.T) {
	for value, ok := range map[string]bool{"1": true, "2": true, "3": false, "0": false, "1.0": false, "": false} {
		if err := textfile.CheckFormat(value, 2); (err == nil) != ok {
			t.Errorf("%q: got %v", value, err)
		}
	}
}
