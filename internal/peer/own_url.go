package peer

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// This file gives a client URLs that it must not fetch. They lead to the peer, or else nowhere.

const unreachableOrigin = "http://mcpfuzz.invalid"

// ownURL returns the JSON for the placeholder $schema-url or $elicitation-url, and keeps it for the session.
func (s *session) ownURL(placeholder string) string {
	origin := s.ownOrigin()
	s.said["$schema-url"] = jsontree.Quote(origin + transcript.SchemaPath)
	s.said["$elicitation-url"] = jsontree.Quote(origin + transcript.ElicitationPath)
	return s.said[placeholder]
}

func (s *session) ownOrigin() string {
	if s.client == nil {
		return unreachableOrigin
	}
	listener := s.client.Listener
	// A network in memory takes any host, and its address is not ours. A real socket would stop the virtual clock.
	if _, inMemory := listener.(*wire.Network); inMemory || s.p.Pace.Virtual {
		return unreachableOrigin
	}
	if listener == nil {
		var err error
		if listener, err = new(net.ListenConfig).Listen(s.p.ctx, "tcp", "127.0.0.1:0"); err != nil {
			return unreachableOrigin
		}
		s.recordVisits(listener)
	}
	return "http://" + listener.Addr().String()
}

// recordVisits answers every request with 404, until the peer is closed.
func (s *session) recordVisits(listener net.Listener) {
	server := &http.Server{ReadHeaderTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		verb, path := r.Method, r.URL.Path
		s.p.post(func() {
			if s.hear() {
				st := s.Open(target, verb, path, http.Header{}, nil)
				s.Respond(self, st, http.StatusNotFound, http.Header{})
				s.End(self, st, false)
			}
		})
		w.WriteHeader(http.StatusNotFound)
	})}
	go func() { _ = server.Serve(listener) }()
	context.AfterFunc(s.p.ctx, func() { _ = server.Close() })
}
