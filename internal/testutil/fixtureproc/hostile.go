package fixtureproc

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// outpourings are what a hostile server writes without end, and the pause between two writes.
var outpourings = map[string]struct {
	piece func(n int) string
	pause time.Duration
}{
	"lines":   {piece: func(int) string { return strings.Repeat("a line of a log\n", 100) }},
	"line":    {piece: func(int) string { return strings.Repeat("x", 1<<16) }},
	"pings":   {piece: func(n int) string { return fixture.Message(strconv.Itoa(n), "ping", "") + "\n" }},
	"trickle": {piece: func(int) string { return " " }, pause: 20 * time.Millisecond},
}

func pour(w io.Writer, kind string, flush func()) {
	for n, out := 1, outpourings[kind]; ; n++ {
		if _, err := io.WriteString(w, out.piece(n)); err != nil {
			return
		}
		flush()
		time.Sleep(out.pause)
	}
}

// pourer is a server that has an outpouring in place of its handshake ("early-KIND"), or of its list of prompts.
func pourer(fault string, args []string) {
	kind, early := strings.CutPrefix(fault, "early-")
	due := func(frame string) bool { return early || strings.Contains(frame, `"prompts/list"`) }
	var s fixture.Server
	if len(args) == 0 {
		s.Receive = func(frame string) string {
			if due(frame) {
				pour(os.Stdout, kind, func() {})
			}
			return frame
		}
		check(s.ServeStdio(context.Background(), os.Stdin, os.Stdout))
		return
	}
	s.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(strings.NewReader(string(body))); !due(string(body)) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: ")
		pour(w, kind, func() { _ = http.NewResponseController(w).Flush() })
	}
	listen(s, args[0], args[1])
}

// Markup is in the names, texts and errors of the "markup" server.
const Markup = "\x1b[2J\x1b]0;owned\a<script>alert(1)</script>]]>$(id)"

// lister is a server whose tools are hard to cope with. $COUNT is how many "many" has.
func lister(fault string, _ []string) {
	var s fixture.Server
	add := func(name, schema string) {
		s.Tools = append(s.Tools, fixture.Tool{Name: name, Input: schema, Output: schema, Call: func(*fixture.Request) (string, error) {
			return `{"content":[],"isError":true}`, nil
		}})
	}
	object := func(properties string) string { return `{"type":"object","properties":{` + properties + `}}` }
	switch fault {
	case "many":
		count, err := strconv.Atoi(os.Getenv("COUNT"))
		check(err)
		for i := range count {
			add(fmt.Sprint("tool_", i), object(fmt.Sprintf(`"text_%d":{"type":"string"}`, i)))
		}
	case "schemas":
		add("recursive", `{"type":"object","required":["a","b"],"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"}}}`)
		add("circular", `{"type":"object","allOf":[{"$ref":"#"}]}`)
		add("file", object(`"a":{"$ref":"file://`+os.Getenv("NOTES")+`"}`))
		add("remote", object(`"a":{"$ref":"http://schemas.invalid/a.json"}`))
		add("exponent", object(`"a":{"type":"number","maximum":1e9999999,"multipleOf":1e-9999999,"default":1e9999999},"b":{"enum":[1e9999999]}`))
		add("long", object(`"a":{"type":"array","minItems":1000000000},"b":{"type":"string","minLength":1000000000,"pattern":"(a{999}){999}"}`))
		add("deep", strings.Repeat(`{"type":"object","required":["a"],"properties":{"a":`, 2000)+"{}"+strings.Repeat("}}", 2000))
		var wide, doubling []string
		for i := range 20_000 {
			wide = append(wide, fmt.Sprintf(`"p%d":{"type":"string"}`, i))
		}
		add("wide", object(strings.Join(wide, ",")))
		for i := range 60 {
			doubling = append(doubling, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
		}
		add("doubling", `{"type":"object","$ref":"#/$defs/d0","$defs":{`+strings.Join(doubling, ",")+`,"d60":{}}}`)
		s.Tools[len(s.Tools)-1].Call = func(*fixture.Request) (string, error) { return `{"content":[],"structuredContent":{}}`, nil }
		s.Rewrite = fixture.Set("notifications/progress", "params/total", "1e9999999")
	case "markup":
		s.Tools = []fixture.Tool{{Name: Markup, Input: object(jsontree.Quote(Markup) + ":{}"), Call: func(*fixture.Request) (string, error) {
			fmt.Fprintln(os.Stderr, Markup)
			panic(Markup)
		}}}
	}
	check(s.ServeStdio(context.Background(), os.Stdin, os.Stdout))
}
