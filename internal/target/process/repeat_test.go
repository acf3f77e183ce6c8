package process_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
)

func TestRepeatsFindLeaks(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells what a process has open")
	}
	const call, abandon = `send tools/call {"name":"echo","arguments":{"text":"a"}}`, "cut how=lose"
	for _, test := range []struct{ fixture, steps, finds, key string }{
		{"leaking call", call, rules.FileLeakID, "file-leak tool:echo"},
		{"leaking pool", call, rules.FileLeakID, ""},
		{"leaking session http {port}", "", rules.FileLeakID, "file-leak"},
		{"leaking session http {port}", call, rules.FileLeakID, ""}, // the session leaks, and the tool does not
		{"leaking abandoned http {port}", "", rules.FileLeakID, ""},
		{"leaking abandoned http {port}", abandon, rules.AbandonedLeakID, "abandoned-session-leak"},
		{"leaking expiring http {port}", abandon, rules.AbandonedLeakID, ""},
	} {
		t.Run(test.fixture+" "+test.steps, func(t *testing.T) {
			t.Parallel()
			b := open(t, target(test.fixture))
			b.profile.Deadline = 500 * time.Millisecond
			job := b.job(test.steps)
			job.Case.Finds, job.Fresh = test.finds, true
			exercised := map[string]int64{}
			played, err := b.runner.Play(t.Context(), b.profile, job, exercised)
			var keys []string
			for _, f := range played.Findings {
				keys = append(keys, string(f.Key))
			}
			if got := strings.Join(keys, ", "); err != nil || got != test.key || exercised[test.finds] == 0 {
				t.Errorf("got %q, %v, having judged %v; want %q", got, err, exercised, test.key)
			}
		})
	}
}

func TestToolThatStoresIsNoLeak(t *testing.T) {
	t.Parallel()
	b := open(t, target("leaking call"))
	b.profile.Allowed, b.profile.Tool("echo").ReadOnly = []string{"*"}, false
	job := b.job(`send tools/call {"name":"echo","arguments":{"text":"a"}}`)
	job.Case.Finds = rules.FileLeakID
	if played := b.play(job); len(played.Findings) > 0 || played.Revision == "" {
		t.Errorf("got %v in revision %q, want a session and no finding", played.Findings, played.Revision)
	}
}
