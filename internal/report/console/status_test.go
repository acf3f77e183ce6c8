package console

import (
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func printLine(w io.Writer, _ bool) { _, _ = io.WriteString(w, "found\n") }

func TestPlainStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b strings.Builder
		s := NewStatus(&b, false, noTerminal)
		p := Progress{Left: time.Minute, Covered: 1200, Unit: "edges"}
		for i := range 25 {
			time.Sleep(time.Second)
			p.Left -= time.Second
			if i < 10 {
				p.Cases += 500
			} else {
				p.Cases, p.Findings, p.Failing, p.Unconfirmed = p.Cases+2, 2, 1, 3
			}
			s.Update(p)
		}
		time.Sleep(time.Minute)
		s.Update(Progress{Over: true}) // a log is told of that once, in words
		s.Print(printLine)
		s.Close()
		const want = "50s left, 0 findings, 5,000 cases (500/s), 1,200 code branches reached\n" +
			"40s left, 2 findings (1 failing), 3 to confirm, 5,020 cases (2.0/s), 1,200 code branches reached\nfound\n"
		if b.String() != want {
			t.Errorf("got %q, want %q", b.String(), want)
		}
	})
}

func TestLiveStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b strings.Builder
		s := NewStatus(&b, false, noTerminal)
		s.width = func() int { return 8 }
		s.Update(Progress{Left: 9 * time.Second})
		s.Update(Progress{Left: 8 * time.Second})
		s.Print(printLine)
		time.Sleep(time.Second)
		s.Update(Progress{Left: -time.Second})
		s.Close()
		s.Update(Progress{})
		s.Print(printLine)
		if got, want := strings.ReplaceAll(b.String(), eraseLine, "|"), "|9s left|found\n9s left|0s left|found\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	var b strings.Builder
	s := NewStatus(&b, false, noTerminal)
	s.width = func() int { return 80 }
	var wg sync.WaitGroup
	for range 50 {
		wg.Go(func() {
			s.Update(Progress{})
			s.Print(printLine)
		})
	}
	wg.Wait()
	if n := strings.Count(b.String(), eraseLine+"found\n"); n != 50 {
		t.Errorf("%d of 50 lines start on a clean line", n)
	}
}

func noTerminal(io.Writer) int { return 0 }
