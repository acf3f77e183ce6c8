package peer_test

import (
	"bufio"
	"fmt"
	"io"
	"testing"
	"testing/synctest"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const greeting = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"prompts":{}},"serverInfo":{"name":"s","version":"1"}}`

// putOff answers the handshake and pings. It answers other requests only when it is asked for its prompts.
func putOff(in io.Reader, out io.WriteCloser) {
	defer func() { _ = out.Close() }()
	var waiting []string
	for lines := bufio.NewScanner(in); lines.Scan(); {
		request := jsontree.MustParse(lines.Text())
		answer := func(result string) string {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", request.Get("id").Source(), result)
		}
		var answers []string
		switch request.Get("method").Str() {
		case "notifications/initialized":
		case "initialize":
			answers = append(answers, answer(greeting))
		case "ping":
			answers = append(answers, answer("{}"))
		case "prompts/list":
			answers, waiting = append(waiting, answer(`{"prompts":[]}`)), nil
		default:
			waiting = append(waiting, answer("{}"))
		}
		for _, line := range answers {
			_, _ = io.WriteString(out, line)
		}
	}
}

func TestSessionOutlivesOnlyAnInvalidRequestThatRunsNoHandler(t *testing.T) {
	for step, wantStarts := range map[string]int{
		`send tools/list {"cursor":5}`:  1,
		`send tools/list`:               2,
		`send resources/read {"uri":5}`: 2,
	} {
		synctest.Test(t, func(t *testing.T) {
			starts := 0
			p := peer.New(peer.Config{
				Profile: &profile.Profile{Side: schema.Server, Transport: profile.Stdio}, Pace: peer.VirtualPace, Quick: true, Reuse: true,
				Target: peer.Connector{Spawn: func() (*peer.Pipes, error) {
					starts++
					inR, inW := io.Pipe()
					outR, outW := io.Pipe()
					go putOff(inR, outW)
					return &peer.Pipes{In: inW, Out: outR, Kill: func() {}}, nil
				}},
			})
			defer p.Close()
			var last *peer.Run
			for _, steps := range []string{step, "send prompts/list"} {
				c, err := testcase.Parse("case", []byte("-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\n"+steps))
				if err != nil {
					t.Fatal(err)
				}
				last = p.Play(c)
			}
			if starts != wantStarts {
				t.Errorf("%s: %d starts, want %d", step, starts, wantStarts)
			}
			for _, m := range last.Main().Messages {
				if m.Kind == transcript.Response && m.Request == nil {
					t.Errorf("%s: the next case sees the late answer %s", step, m.Frame)
				}
			}
		})
	}
}
