package process_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixtureproc"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestMain(m *testing.M) {
	fixtureproc.Main()
	m.Run()
}

const (
	boom     = `send tools/call {"name":"echo","arguments":{"text":"boom"}}`
	junk     = `raw "{x}"`
	freePort = "http://127.0.0.1:{port}/mcp"
)

// target returns a fixture, described as on its command line.
func target(line string) process.Options {
	words := strings.Fields(line)
	t := process.Options{Command: child.Command{Args: fixtureproc.Command(words...)}, Proxy: words[0] == "proxy"}
	if words[0] != "server" {
		t.Upstream = profile.Transport(words[2])
	}
	if slices.Contains(words, "{port}") {
		t.URL = freePort
	}
	return t
}

// A bench is an open target, with just enough of a profile.
type bench struct {
	*testing.T
	site    *process.Site
	runner  *process.Runner
	profile *profile.Profile
}

func open(t *testing.T, target process.Options) bench {
	t.Helper()
	site, err := process.Open(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	b := bench{t, site, site.NewRunner(), site.Base()}
	t.Cleanup(func() { b.runner.Close(); site.Close() })
	first := b.job("")
	first.Explore = true
	learned := b.play(first)
	if learned.Revision == "" {
		t.Fatalf("no handshake: %s %v", learned.Problem, learned.Dialogue)
	}
	b.profile.Catalog, b.profile.Undriven, b.profile.Revisions = learned.Catalog, learned.Undriven, []schema.Revision{learned.Revision}
	b.profile.Startup = 10 * time.Second // for a loaded machine
	return b
}

func (b bench) job(steps string) process.Job {
	b.Helper()
	c, err := testcase.Parse("case", []byte("-- case --\nformat 1\ntarget "+b.profile.Side.String()+"\nrevision 2025-11-25\n-- steps --\n"+steps))
	if err != nil {
		b.Fatal(err)
	}
	return process.Job{Job: trial.Job{Case: c, Quick: true, Patient: true, Trace: true}}
}

func (b bench) play(job process.Job) process.Played {
	b.Helper()
	played, err := b.runner.Play(b.Context(), b.profile, job, nil)
	if err != nil {
		b.Fatal(err)
	}
	return played
}

func rulesOf(findings []finding.Finding) string {
	var ids []string
	for _, f := range findings {
		ids = append(ids, f.Rule)
	}
	return strings.Join(ids, " ")
}

func TestVerdicts(t *testing.T) {
	for _, test := range []struct{ fixture, steps, rules, text string }{
		{"server none", boom + "\n" + junk, "", ""},
		{"server none http {port}", boom, "", ""},
		{"server none sse {port}", boom, "", ""},
		{"server exit", boom, "crash", "giving up"},
		{"server exit http {port}", boom, "crash", "giving up"},
		{"server panic", boom, "crash", "panic: no boom"},
		{"server quit-on-junk", junk, "session-closed", "not JSON"},
		{"server quit-on-junk http {port}", junk, "crash", "exit status 1"},
		{"server abort-on-junk", junk, "crash", "exit status 7"},
		{"server noisy", boom, "", ""},
		{"server endless", boom, "endless-traffic", ""},
		{"client none stdio", "call tools/call\nreply tools/call", "", ""},
		{"client none sse", "call tools/call hold\ncancel", "", ""},
		{"client panic http", "reply tools/call drop=jsonrpc", "crash", "no version"},
		{"script none stdio", "reply tools/call error=-32603", "", ""},
		{"script panic stdio", "reply tools/call drop=jsonrpc", "crash", "no version"},
		{"script result-wins http", `reply tools/call set=error={"code":1,"message":""}`, "lax-client", ""},
		{"proxy none http", "call tools/call\nreply tools/call", "", ""},
		{"proxy none stdio {port}", "call tools/call\nreply tools/call error=-32603", "", ""},
		{"proxy garbles http", "call tools/call\nreply tools/call", "schema-valid", "(downstream)"},
	} {
		t.Run(test.fixture, func(t *testing.T) {
			t.Parallel()
			b := open(t, target(test.fixture))
			if want := strings.HasPrefix(test.fixture, "script"); b.profile.Undriven != want {
				t.Errorf("undriven = %v", !want)
			}
			played := b.play(b.job(test.steps))
			shown, _ := json.Marshal(played.Findings)
			if got := rulesOf(played.Findings); got != test.rules || !strings.Contains(string(shown), test.text) {
				t.Errorf("got %q, want %q with %q\n%s\n%v", got, test.rules, test.text, shown, played.Dialogue)
			}
		})
	}
}

func TestSurvivorIsALeak(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a job object ends survivors without naming them")
	}
	t.Parallel()
	forking := target("server fork")
	forking.Command.Env = []string{"NOTES=" + filepath.Join(t.TempDir(), "pids")}
	b := open(t, forking)
	if got := rulesOf(b.play(b.job("send ping")).Findings); got != "process-leak" {
		t.Errorf("got %q", got)
	}
}

func TestReuseKeepsOneProcess(t *testing.T) {
	t.Parallel()
	notes := filepath.Join(t.TempDir(), "frames")
	recording := target("server record")
	recording.Command.Env = []string{"NOTES=" + notes}
	b := open(t, recording)
	handshakesAfter := func(steps ...string) int {
		for _, step := range steps {
			job := b.job(step)
			job.Reuse = true
			if played := b.play(job); len(played.Findings) > 0 {
				t.Errorf("%s: %v", step, played.Findings)
			}
		}
		frames, _ := os.ReadFile(notes)
		return strings.Count(string(frames), `"initialize"`) - 1
	}
	if n := handshakesAfter("send ping", "send tools/list", boom); n != 1 {
		t.Errorf("%d handshakes for three harmless cases", n)
	}
	if n := handshakesAfter(junk, "send ping"); n != 2 {
		t.Errorf("%d handshakes, want a new process after junk", n)
	}
}

func TestSecretsStayHidden(t *testing.T) {
	t.Parallel()
	const key = "s3cr3t-value"
	locked := target("server locked http {port}")
	locked.Command.Env = []string{"API_KEY=" + key}
	if _, err := process.Open(t.Context(), locked); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("without the header: %v", err)
	}
	locked.Header = http.Header{"Authorization": {"Bearer " + key}}
	b := open(t, locked)
	job := b.job(`send tools/call {"name":"echo","arguments":{"text":"` + key + `"}}` + "\n" + boom)
	job.Capture = true
	shown, _ := json.Marshal(b.play(job).Result)
	if strings.Contains(string(shown), key) || !strings.Contains(string(shown), "with key REDACTED") {
		t.Errorf("got %s", shown)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	busy := httptest.NewServer(http.NotFoundHandler())
	defer busy.Close()
	command := target("server none").Command
	for want, target := range map[string]process.Options{
		"--allow-remote":     {URL: "https://mcp.example.invalid/mcp"},
		"bad URL":            {URL: "127.0.0.1:8000"},
		"needs a command":    {URL: freePort},
		"already listens":    {URL: busy.URL, Command: command},
		"before it listened": {URL: freePort, Command: target("script idle {port}").Command},
		"not found":          {Command: child.Command{Args: []string{"mcpfuzz-no-such-command"}}},
	} {
		if _, err := process.Open(t.Context(), target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestIdleClientIsAnError(t *testing.T) {
	t.Parallel()
	site, err := process.Open(t.Context(), target("script idle http"))
	if err != nil {
		t.Fatal(err)
	}
	defer site.Close()
	if _, _, err := trial.Learn(t.Context(), site.NewRunner(), site.Base()); err == nil || !strings.Contains(err.Error(), "no handshake") {
		t.Errorf("got %v", err)
	}
}

func serve(t *testing.T, s fixture.Server) *httptest.Server {
	handler, err := s.HTTPHandler(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server
}

// A loaded machine can only make the pause longer.
func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var refused time.Time
	var gaps []time.Duration
	server := serve(t, fixture.Server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		refuse := refused.IsZero()
		if refuse {
			refused = time.Now()
		} else {
			gaps = append(gaps, time.Since(refused))
		}
		mu.Unlock()
		if !refuse {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}})
	open(t, process.Options{URL: server.URL})
	mu.Lock()
	defer mu.Unlock()
	if gaps[0] < time.Second {
		t.Errorf("the next request came after %v", gaps[0])
	}
}

func TestRateIsKept(t *testing.T) {
	t.Parallel()
	b := open(t, process.Options{URL: serve(t, fixture.Server{}).URL, Rate: 50})
	began := time.Now()
	played := b.play(b.job("send ping repeat=20"))
	if least := time.Duration(played.Messages-1) * time.Second / 50; played.Messages < 20 || time.Since(began) < least {
		t.Errorf("%d messages in %v", played.Messages, time.Since(began))
	}
}

func TestDeathOfAURL(t *testing.T) {
	t.Parallel()
	var server *httptest.Server
	ready := make(chan struct{})
	server = serve(t, fixture.Server{Hooks: fixture.Hooks{Receive: func(frame string) string {
		if <-ready; strings.Contains(frame, "boom") {
			_ = server.Listener.Close()
			server.CloseClientConnections()
		}
		return frame
	}}})
	close(ready)
	b := open(t, process.Options{URL: server.URL})
	if played := b.play(b.job(boom)); rulesOf(played.Findings) != "crash" || !strings.Contains(string(played.Case.Text()), "boom") {
		t.Errorf("got %v", played.Findings)
	}
	if _, err := b.runner.Play(t.Context(), b.profile, b.job("send ping"), nil); !errors.Is(err, trial.ErrGone) {
		t.Errorf("the next case: %v", err)
	}
}

func TestCancelGivesUpACase(t *testing.T) {
	for _, line := range []string{"server none", "server none http {port}", "client none stdio", "proxy none stdio {port}"} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			b := open(t, target(line))
			ctx, cancel := context.WithCancel(t.Context())
			job := b.job("send ping\nwait for=6s")
			job.Avoid = func(testcase.Step) bool { cancel(); return false }
			if _, err := b.runner.Play(ctx, b.profile, job, nil); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
}
