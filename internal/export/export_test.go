package export

import (
	"strconv"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/script"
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
		if c := script.Decode([]byte("\x00\x00"+word), schema.Client); err != nil || len(word) > 64 || len(c.Steps) != 2 {
			t.Errorf("%s: %v\n%s", quoted, err, c.Text())
		}
	}
}
