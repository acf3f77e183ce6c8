package process

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// sessionAllowance is what a server may keep for an abandoned session without a warning: an SDK's own records take about that.
func sessionAllowance(r transcript.Resource) float64 {
	if r.IsMemory() {
		return 64 << 10
	}
	return 0
}

// expiryLooks is how often a server is asked whether it still has a session.
// Each look takes another, since it ends the idleness of that one.
const expiryLooks = 16

// awaitExpiry clears the server of what has grown, if it lets go of the sessions within twice the deadline of a call.
func (m *repetition) awaitExpiry(grown []transcript.Growth) {
	if !slices.ContainsFunc(grown, func(g transcript.Growth) bool { return g.Linear }) || !m.job.Patient {
		return
	}
	wait, kept := 2*m.profile.CallDeadline(), len(m.abandoned) > 1
	for i, id := range m.abandoned {
		if kept && i > 0 {
			sleep(m.ctx, wait/time.Duration(len(m.abandoned)-1))
		}
		kept = kept && m.hasSession(id)
	}
	for i := range grown {
		grown[i].Linear, grown[i].Outlived = grown[i].Linear && kept, wait
	}
}

// hasSession reports whether the server takes a ping in a session.
func (m *repetition) hasSession(id string) bool {
	ctx, cancel := context.WithTimeout(m.ctx, m.profile.CallDeadline())
	defer cancel()
	e, ping := m.last.endpoint, `{"jsonrpc":"2.0","id":"still-there","method":"ping"}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.String(), strings.NewReader(ping))
	if err != nil || id == "" || m.process.Ended() {
		return false
	}
	maps.Copy(request.Header, m.site.targetAt(ctx, e).UserHeader(0))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Mcp-Protocol-Version", string(m.last.Revision))
	request.Header.Set(transcript.SessionHeader, id)
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return e.dial(ctx) }
	response, err := (&http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return false
	}
	_ = response.Body.Close()
	return response.StatusCode == http.StatusOK
}
