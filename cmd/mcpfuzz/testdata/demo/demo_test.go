// Package demo holds the fuzz functions that the command's scripts run.
package demo

import (
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/fuzz"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/sse"
)

const noInput = `{"type":"object"}`

func divide(r *fixture.Request) (string, error) {
	by, _ := strconv.Atoi(r.Params.Get("arguments", "by").Source())
	if r.Params.Get("arguments", "mode").Str() == "legacy" {
		return fixture.Text(strconv.Itoa(100 / by)), nil
	}
	return fixture.Text("0"), nil
}

// withErase adds a tool that is not read-only.
func withErase(s fixture.Server) fixture.Server {
	s.Rewrite = fixture.Replace("tools/list", `"tools":[`, `"tools":[{"name":"erase","inputSchema":`+noInput+`},`)
	s.Tools = append(s.Tools, fixture.Tool{Name: "erase", Input: noInput, Call: func(*fixture.Request) (string, error) { panic("erased") }})
	return s
}

func FuzzCorrect(f *testing.F) { fuzz.StdioServer(withErase(fixture.Server{}).ServeStdio).Fuzz(f) }

func FuzzFaulty(f *testing.F) {
	input := `{"type":"object","properties":{"mode":{"type":"string"},"by":{"type":"integer"}}}`
	fuzz.StdioServer(withErase(fixture.Server{Tools: []fixture.Tool{{Name: "divide", Input: input, Call: divide}}}).ServeStdio).Fuzz(f)
}

func FuzzShallow(f *testing.F) {
	fuzz.StdioServer(fixture.Server{Tools: []fixture.Tool{
		{Name: "first", Input: noInput, Call: func(*fixture.Request) (string, error) { panic("first") }},
		{Name: "second", Input: noInput, Call: func(*fixture.Request) (string, error) { new(sync.Mutex).Unlock(); return "", nil }},
	}}.ServeStdio).Fuzz(f)
}

func FuzzUnprimed(f *testing.F) {
	fuzz.HTTPServer(fixture.Server{Event: func(_ *http.Request, e *sse.Event) bool { return e.Data != "" }}.HTTPHandler).Fuzz(f)
}

func FuzzMute(f *testing.F) {
	fuzz.StdioServer(fixture.Server{Hooks: fixture.Hooks{Receive: func(string) string { return "" }}}.ServeStdio).Fuzz(f)
}
