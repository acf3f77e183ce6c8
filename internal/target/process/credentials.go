package process

import (
	"context"
	"net"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
)

// targetAt says how the peer reaches one process, and as whom.
func (s *Site) targetAt(ctx context.Context, e endpoint) peer.Connector {
	return peer.Connector{
		URL: e.URL, Dial: func(context.Context) (net.Conn, error) { return e.dial(ctx) },
		Header: s.Header, Credentials: peer.Credentials{SecondHeader: s.SecondHeader},
	}
}
