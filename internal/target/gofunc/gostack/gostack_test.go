package gostack_test

import (
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/gostack"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

const panicked = `a line of the log
panic: runtime error: integer divide by zero [recovered, repanicked]

goroutine 7 gp=0xc000 m=0 [running, synctest bubble 1]:
example.com/app.rescue()
	/src/app/rescue.go:5 +0x1
panic({0x1, 0x2})
	/go/src/runtime/panic.go:783 +0x132
example.com/app.(*Calc).Divide(0x0, {0x1, 0x2})
	C:/My Code/app/calc.go:12 +0x1d
reflect.Value.Call(...)
	/go/src/reflect/value.go:365
example.com/sdk.handle[...](0x0)
	/mod/example.com/sdk@v1.0.0/server.go:40 +0x2
github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc.(*scenario).guard(0x0)
	/mod/mcpfuzz/internal/target/gofunc/inproc/target.go:85 +0x3
created by github.com/mcpfuzz/mcpfuzz/internal/peer.(*session).begin in goroutine 6
	/mod/mcpfuzz/internal/peer/as_server.go:90 +0x4
`

func TestFindCrashKeepsOnlyTheTargetsFrames(t *testing.T) {
	want := []finding.Frame{
		{Func: "example.com/app.(*Calc).Divide", File: "C:/My Code/app/calc.go", Line: 12},
		{Func: "example.com/sdk.handle[...]", File: "/mod/example.com/sdk@v1.0.0/server.go", Line: 40, Library: true},
	}
	for _, end := range []string{"\n", "\r\n"} {
		crash, harness, found := gostack.FindCrash(strings.ReplaceAll(panicked, "\n", end))
		if !found || harness || crash.Kind != "divide-by-zero" || crash.Title != "panic: runtime error: integer divide by zero" || !slices.Equal(crash.Stack, want) {
			t.Errorf("got %+v, harness %v, found %v", crash, harness, found)
		}
	}
}

func TestOurOwnPanicIsNotTheTargets(t *testing.T) {
	crash, harness, _ := gostack.FindCrash(strings.ReplaceAll(panicked, "example.com/app.", "github.com/mcpfuzz/mcpfuzz/internal/peer."))
	if !harness || crash.Stack != nil {
		t.Errorf("got %+v, harness %v", crash, harness)
	}
}

func TestALogLineIsNoCrash(t *testing.T) {
	if crash, _, found := gostack.FindCrash("recovered from panic: boom\n"); found {
		t.Errorf("got %+v", crash)
	}
}

func TestARaceHasOneStackWhicheverAccessIsCaught(t *testing.T) {
	access := func(name string) string { return "  example.com/app." + name + "()\n      /src/app/a.go:3 +0x1\n\n" }
	for _, order := range [][2]string{{"get", "set"}, {"set", "get"}} {
		crash, _, _ := gostack.FindCrash("==========\nWARNING: DATA RACE\nWrite at 0x1 by goroutine 8:\n" + access(order[0]) +
			"Previous read at 0x1 by goroutine 7:\n" + access(order[1]) + "Goroutine 8 (running) created at:\n" + access("a"))
		if crash.Kind != "data-race" || len(crash.Stack) != 1 || crash.Stack[0].Func != "example.com/app.get" || !strings.Contains(crash.Text, "app.set") {
			t.Errorf("%v: got %+v", order, crash)
		}
	}
}

// The tests below read what this very toolchain prints.

func explode() { panic("boom") }

func TestRecovered(t *testing.T) {
	defer func() {
		crash := gostack.Recovered(recover().(string), debug.Stack())
		if crash.Title != "panic: boom" || len(crash.Stack) == 0 || !strings.HasSuffix(crash.Stack[0].Func, ".explode") {
			t.Errorf("got %+v", crash)
		}
	}()
	explode()
}

func block(c chan int) { <-c }

func TestDumpSeesIntoABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := make(chan int)
		defer close(c)
		go block(c)
		synctest.Wait()
		all := gostack.Dump()
		if !slices.ContainsFunc(all, func(g gostack.Goroutine) bool {
			return g.InBubble && g.Durable && g.State == "chan receive" && !g.Busy() && len(g.Frames) > 0 && strings.HasSuffix(g.Frames[0].Func, ".block")
		}) {
			t.Errorf("got %+v", all)
		}
	})
}

func TestTracebackOfGo127(t *testing.T) {
	const text = "goroutine 7 [chan receive] {tool: \"a [b]\"}:\nuuid.Parse()\n\t/go/src/uuid/uuid.go:1 +0x1\nexample.com/app.Run()\n\t/app/run.go:2 +0x1\n"
	all := gostack.Parse(text)
	if len(all) != 1 || all[0].State != "chan receive" || len(all[0].Frames) != 1 || all[0].Frames[0].Line != 2 {
		t.Errorf("got %+v", all)
	}
}
