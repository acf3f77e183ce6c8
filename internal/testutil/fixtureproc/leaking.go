package fixtureproc

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// leaking is a server that opens a file for each call of a tool, or for each session that it is not told to end.
// With the fault "pool" it keeps only the latest files, and with "expiring" it knows only the latest sessions.
func leaking(fault string, args []string) {
	const poolSize = 100
	var s fixture.Server
	var mu sync.Mutex
	var files []*os.File
	var sessions []string
	hold := func(more int) {
		mu.Lock()
		defer mu.Unlock()
		if more > 0 {
			f, err := os.Open(os.DevNull)
			check(err)
			files = append(files, f)
		}
		if len(files) > 0 && more < 0 || fault == "pool" && len(files) > poolSize {
			check(files[0].Close())
			files = files[1:]
		}
	}
	method := `"initialize"`
	if fault == "call" || fault == "pool" {
		method = `"tools/call"`
	}
	s.Receive = func(frame string) string {
		if strings.Contains(frame, method) {
			hold(1)
		}
		return frame
	}
	s.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		id := r.Header.Get("Mcp-Session-Id")
		mu.Lock()
		if id != "" && !slices.Contains(sessions, id) {
			sessions = append(sessions, id)
		}
		expired := fault == "expiring" && id != "" && slices.Index(sessions, id) < len(sessions)-poolSize/10
		mu.Unlock()
		if expired {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		if r.Method == http.MethodDelete && fault != "session" {
			hold(-1)
		}
		next.ServeHTTP(w, r)
	}
	if len(args) == 0 {
		check(s.ServeStdio(context.Background(), os.Stdin, os.Stdout))
		return
	}
	listen(s, args[0], args[1])
}
