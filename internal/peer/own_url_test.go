package peer

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestOwnURLLeadsToThePeerOrNowhere(t *testing.T) {
	p := New(Config{Profile: &profile.Profile{Side: schema.Client, Transport: profile.Stdio}})
	defer p.Close()
	p.idle(schema.Rev20251125)
	urlFor := func(client *Client) (*session, string) {
		s := p.newSession(transcript.Main)
		s.client = client
		return s, jsontree.MustParse(s.ownURL("$schema-url")).Str()
	}
	for _, client := range []*Client{nil, {Listener: wire.NewNetwork(0, 0)}} {
		if _, url := urlFor(client); url != unreachableOrigin+transcript.SchemaPath {
			t.Errorf("without a real socket the URL is %s", url)
		}
	}

	s, url := urlFor(&Client{})
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil || !strings.HasPrefix(url, "http://127.0.0.1:") {
		t.Fatal(url, err)
	}
	resp, err := new(http.Transport).RoundTrip(r)
	if err != nil {
		t.Fatal(err)
	}
	_ = resp.Body.Close()
	if !p.await(time.Minute, func() bool { return len(s.Streams) > 0 }) || s.Streams[0].Path != transcript.SchemaPath {
		t.Errorf("the visit is not recorded: %v", s.Streams)
	}
}
