package export

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript/capture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestFuzzerName(t *testing.T) {
	for function, want := range map[string]string{"FuzzHTTPServerJSON": "my_app_http_server_json", "FuzzSSEClient": "my_app_sse_client", "Fuzz": "my_app"} {
		if got := FuzzerName("example.com/my-app", function); got != want {
			t.Errorf("%s: got %s, want %s", function, got, want)
		}
	}
}

func TestEachWordOfTheDictionaryAddsAStep(t *testing.T) {
	words := strings.Fields(string(dictionary(schema.Client, nil)))
	if len(words) < 100 {
		t.Errorf("only %d words", len(words))
	}
	for _, quoted := range words {
		word, err := strconv.Unquote(quoted)
		if c := testcase.Decode([]byte("\x00\x00"+word), schema.Client); err != nil || len(word) > 64 || len(c.Steps) != 2 {
			t.Errorf("%s: %v\n%s", quoted, err, c.Text())
		}
	}
}

func TestLineHoldsEarlierSessions(t *testing.T) {
	c, err := testcase.ReadFile("../../testcase/testdata/v2/builds-up.txt")
	if err != nil {
		t.Fatal(err)
	}
	eventPerStep := func(_ context.Context, job trial.Job) (trial.Result, error) {
		return trial.Result{Case: job.Case, Capture: make([]capture.Event, 1+len(job.Case.Steps))}, nil
	}
	l, err := play(t.Context(), eventPerStep, c)
	if err != nil || l.Format != 2 || l.Tries != 3 || len(l.Before) != 3 {
		t.Fatalf("got %+v, error %v", l, err)
	}
	if first, second := l.Before[0], l.Before[1]; first.Times != 200 || second.Revision != "2025-03-26" || len(second.Events) != 3 {
		t.Errorf("got %+v", l.Before)
	}
	if l, err := play(t.Context(), eventPerStep, c.Alone()); err != nil || l.Format != 1 {
		t.Errorf("a case of one session gives %+v, error %v", l, err)
	}
}
