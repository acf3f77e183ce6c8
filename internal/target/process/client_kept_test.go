package process_test

import (
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

func TestClientIsKept(t *testing.T) {
	for fixture, kept := range map[string]int{"client kept http": 2, "client kept stdio": 2, "client none http": 0} {
		t.Run(fixture, func(t *testing.T) {
			t.Parallel()
			b := open(t, target(fixture))
			var played process.Played
			for _, steps := range []string{"call tools/call", "reply initialize error=-32603", "call ping"} {
				job := b.job(steps)
				job.Reuse = true
				played = b.play(job)
			}
			if played.History.Played != kept || played.Revision == "" || len(played.Findings) > 0 {
				t.Errorf("got %v after %d cases in the process, want none after %d", played.Findings, played.History.Played, kept)
			}
			if played = b.play(b.job("call ping")); played.Exit.Killed || played.Exit.Code != 0 {
				t.Errorf("a process that is to confirm a fault must end by itself, and got %v", played.Exit)
			}
		})
	}
}

func TestLateDeathOfKeptClient(t *testing.T) {
	t.Parallel()
	b := open(t, target("client kept-late http"))
	cause, next := b.job(`reply tools/call {"content":[{"type":"text","text":"boom"}]}`), b.job("call ping")
	cause.Reuse, next.Reuse = true, true
	b.play(cause)
	played := b.play(next)
	if rulesOf(played.Findings) != "crash" || played.History.Played != 1 {
		t.Fatalf("got %v after %d cases, want a crash after 1", played.Findings, played.History.Played)
	}
	again := b.job("call ping")
	if got := rulesOf(b.play(again).Findings); got != "" {
		t.Errorf("the second case alone gives %q", got)
	}
	again.Case.Before = []testcase.Earlier{played.History.Sessions(1)[0]}
	if got := rulesOf(b.play(again).Findings); got != "crash" {
		t.Errorf("with its history it gives %q, want a crash", got)
	}
}

func TestUncaughtErrorOfKeptClient(t *testing.T) {
	t.Parallel()
	b := open(t, target("client kept-uncaught http"))
	cause, next := b.job(`reply tools/call {"content":[{"type":"text","text":"boom"}]}`), b.job("call ping")
	cause.Reuse, next.Reuse = true, true
	if found := b.play(cause).Findings; rulesOf(found) != "crash" || len(found[0].Stack) == 0 {
		t.Errorf("got %v, want a crash with its stack", found)
	}
	if played := b.play(next); len(played.Findings) > 0 || played.History.Played != 1 {
		t.Errorf("got %v after %d cases, want none in the same process", played.Findings, played.History.Played)
	}
}

func TestWorkersFollowStartup(t *testing.T) {
	const cores = 4
	site := &process.Site{Options: target("server none http {port}")}
	for startup, want := range map[time.Duration]int{time.Millisecond: 16, 2 * time.Second: 8, time.Minute: cores} {
		if got := site.Workers(&profile.Profile{Startup: startup}, cores); got != want {
			t.Errorf("a start-up of %v gets %d workers, want %d", startup, got, want)
		}
	}
}
