package speed

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
	"github.com/mcpfuzz/mcpfuzz/targets/gosdk/app"
)

const sample = `-- case --
format 1
target server
revision 2025-03-26
-- steps --
send tools/call hold {"name":"slow"}
send ping batch repeat=2
send tools/call {"name":"sample"}
`

// feedTwice plays the sample, and then its capture. seen returns what the server has noted since it was last asked.
func feedTwice(t *testing.T, target *inproc.Code, seen func() []string) {
	t.Helper()
	c, err := testcase.Parse("sample", []byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	executor := &inproc.Executor{Target: target, T: t}
	p, _, err := trial.Learn(t.Context(), executor, &profile.Profile{Side: schema.Server, Transport: target.Transport})
	if err != nil {
		t.Fatal(err)
	}
	seen()
	run, err := executor.Play(p, trial.Job{Case: c})
	if err != nil {
		t.Fatal(err)
	}
	want := seen()
	var loop Loop
	if err := record(run.Transcript).feed(t, target, &loop); err != nil {
		t.Fatal(err)
	}
	if got := seen(); len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("from the bare loop the server got\n%q\nand from the harness\n%q", got, want)
	}
	if loop.Messages != run.Sent() || loop.Heard == 0 {
		t.Errorf("the bare loop sent %d messages and heard %d bytes; the harness sent %d", loop.Messages, loop.Heard, run.Sent())
	}
}

// notes come from several goroutines in no fixed order, so they are read sorted.
type notes struct {
	sync.Mutex
	lines []string
}

func (n *notes) add(line string) {
	n.Lock()
	defer n.Unlock()
	n.lines = append(n.lines, line)
}

func (n *notes) take() []string {
	n.Lock()
	defer n.Unlock()
	lines := slices.Sorted(slices.Values(n.lines))
	n.lines = nil
	return lines
}

func TestBareLoopSendsTheSameLines(t *testing.T) {
	var lines notes
	feedTwice(t, &inproc.Code{Transport: profile.Stdio, Serve: func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
		var read strings.Builder
		defer func() { lines.add(read.String()) }()
		return app.ServeStdio(ctx, struct {
			io.Reader
			io.Closer
		}{io.TeeReader(in, &read), in}, out)
	}}, lines.take)
}

func TestBareLoopKeepsItsSessions(t *testing.T) {
	var exchanges notes
	feedTwice(t, &inproc.Code{Transport: profile.HTTP, Path: "/mcp", Handler: func(ctx context.Context) (http.Handler, error) {
		handler, err := app.HTTPJSON(ctx)
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			handler.ServeHTTP(w, r)
			// A session that the server does not know would be refused in plain text.
			exchanges.add(r.Method + " " + string(body) + " " + w.Header().Get("Content-Type"))
		}), err
	}}, exchanges.take)
}
