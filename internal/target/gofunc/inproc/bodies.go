package inproc

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// A tracker notes the response bodies that a client has yet to release. Each holds a connection.
type tracker struct {
	*http.Transport
	scenario *scenario
}

func (t *tracker) RoundTrip(r *http.Request) (*http.Response, error) {
	s := t.scenario
	if s.spy != nil {
		s.spy()
	}
	resp, err := t.Transport.RoundTrip(r)
	if err != nil || resp.Body == http.NoBody {
		return resp, err
	}
	body := &trackedBody{resp.Body, s, r.Method + ":" + strconv.Itoa(resp.StatusCode/100) + "xx"}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bodies[body], resp.Body = true, body
	return resp, nil
}

type trackedBody struct {
	io.ReadCloser
	scenario *scenario
	place    string
}

func (b *trackedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.release()
	}
	return n, err
}

func (b *trackedBody) Close() error {
	b.release()
	return b.ReadCloser.Close()
}

func (b *trackedBody) release() {
	b.scenario.mu.Lock()
	defer b.scenario.mu.Unlock()
	delete(b.scenario.bodies, b)
}

// heldBodies reports the bodies that were never released, and closes them.
func (s *scenario) heldBodies() []transcript.Leak {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := map[string]int{}
	for body := range s.bodies {
		counts[body.place]++
		go func() { _ = body.ReadCloser.Close() }() // which waits for a Read that is under way
	}
	var leaks []transcript.Leak
	for _, place := range slices.Sorted(maps.Keys(counts)) {
		leaks = append(leaks, transcript.Leak{Kind: "body", Place: place, Count: counts[place]})
	}
	return leaks
}
