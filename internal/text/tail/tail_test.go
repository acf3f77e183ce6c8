package tail

import (
	"fmt"
	"strings"
	"testing"
)

func (b *Buffer) print(text string) { _, _ = b.Write([]byte(text)) }

func (b *Buffer) flood() {
	for i := range 100_000 {
		b.print(fmt.Sprintf("this is line %d\n", i))
	}
}

func TestKeepsTheEnd(t *testing.T) {
	var b Buffer
	b.flood()
	if got := b.Lines(2); got != "this is line 99998\nthis is line 99999" || len(b.String()) > 2*limit {
		t.Errorf("keeps %d bytes, which end in %q", len(b.String()), got)
	}
}

func TestKeepsTheStartOfACrash(t *testing.T) {
	for _, cause := range []string{"panic: boom\n", "fatal error: stack overflow\n", "WARNING: DATA RACE\n"} {
		var b Buffer
		b.flood()
		b.print(cause)
		b.flood()
		if !strings.Contains(b.String(), cause) || len(b.String()) > 3*limit {
			t.Errorf("%q is lost, or %d bytes are kept", cause, len(b.String()))
		}
		b.Reset()
		if b.flood(); b.Lines(1) != "this is line 99999" {
			t.Errorf("after Reset, the last line is %q", b.Lines(1))
		}
	}
}

func TestKeepsACrashThatIsTheFirstOutput(t *testing.T) {
	var b Buffer
	b.print("panic: boom\n")
	if b.flood(); !strings.Contains(b.String(), "panic: boom") {
		t.Error("the cause is lost")
	}
}

func TestLongLinesAreCutBetweenCharacters(t *testing.T) {
	var b Buffer
	b.print("a" + strings.Repeat("é", 1000))
	if got, want := b.Lines(5), "a"+strings.Repeat("é", 149); got != want {
		t.Errorf("got %q", got)
	}
}
