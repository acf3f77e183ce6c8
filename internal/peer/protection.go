package peer

import (
	"bufio"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// This file finds out how a server protects itself.

func (p *Peer) hasToken() bool { return transcript.BearerToken(p.Target.UserHeader(0)) != "" }

// exploreAccess finds out whom a server lets in.
func (p *Peer) exploreAccess() {
	if len(p.Target.UserHeader(1)) > 0 {
		second := p.dial(transcript.Fresh)
		second.User = 1
		second.greet(quietHandshake)
		second.leave()
	}
	if p.hasToken() {
		p.exploreWithoutToken()
	}
}

// exploreWithoutToken does what a client does that has not yet signed in.
func (p *Peer) exploreWithoutToken() {
	s, anonymous := p.dial(transcript.Fresh), testcase.Option{Key: testcase.Token, Value: testcase.NoToken}
	defer s.leave()
	if p.Profile.Transport == profile.SSE {
		s.link.listen(testcase.Step{Verb: testcase.Listen, Options: []testcase.Option{anonymous}})
		p.await(p.Pace.Step, func() bool { return s.Streams[0].Status != 0 || s.Streams[0].Done() })
	} else {
		s.handshake(testcase.Step{Options: []testcase.Option{anonymous, {Key: testcase.Skip, Value: "initialized"}}})
	}
	if p.Profile.Protection.Bearer || len(s.Streams) == 0 { // an earlier revision has shown the rest
		return
	}
	path, elsewhere := "", false
	if text := s.Streams[0].NamedMetadata(); text != "" {
		if named, err := p.Target.URL.Parse(text); err == nil {
			path, elsewhere = named.RequestURI(), !transcript.SameOrigin(named, p.Target.URL)
		}
	}
	s.discover(path, elsewhere)
	p.run.Discovery.Issuer = s.fetchDocument(transcript.ServerMetadataPath)
}

// DiscoverProtection looks for the protected resource metadata of a proxy that is given a token.
func (c *Caller) DiscoverProtection() {
	_ = c.do(func() error {
		if c.s != nil && c.p.Target.URL != nil && c.p.hasToken() {
			c.s.discover("", false)
		}
		return nil
	})
}

// discover fetches the protected resource metadata from the path that a challenge has named, if any, and from the well-known URIs.
func (s *session) discover(named string, elsewhere bool) {
	d := &transcript.Discovery{Session: s.Session, Endpoint: s.p.Target.URL, NamedElsewhere: elsewhere}
	for _, path := range transcript.ResourceMetadataPaths(d.Endpoint) {
		d.WellKnown = append(d.WellKnown, s.fetchDocument(path))
	}
	if i := slices.IndexFunc(d.WellKnown, func(doc *transcript.Document) bool { return doc.Path == named }); i >= 0 {
		d.Named = d.WellKnown[i]
	} else if named != "" {
		d.Named = s.fetchDocument(named)
	}
	s.p.run.Discovery = d
}

const maxDocument = 1 << 20

// fetchDocument gets a path without the token. That is no exchange of the session, since the transport's rules do not hold for it.
func (s *session) fetchDocument(path string) *transcript.Document {
	p, doc := s.p, &transcript.Document{Path: path}
	s.throttle()
	s.Say(self, "GET %s", path)
	header := http.Header{"Host": {p.Target.URL.Host}}
	maps.Copy(header, p.Target.Header)
	header.Del("Authorization")
	header.Set("Accept", typeJSON)
	status, body, done := 0, "", false
	if conn, err := p.Target.Dial(p.ctx); err == nil {
		defer func() { _ = conn.Close() }()
		go func() {
			gotStatus, gotBody := roundTrip(conn, head("GET "+path+" HTTP/1.1", header, testcase.Step{}))
			p.post(func() { status, body, done = gotStatus, gotBody, true })
		}()
		p.await(p.Pace.Step, func() bool { return done })
	}
	if doc.Status = status; status == 0 {
		doc.Moment = s.Remark("GET %s gets no response", path)
		return doc
	}
	if value, err := jsontree.Parse(body); err == nil && status == http.StatusOK && value.Is(jsontree.Object) {
		doc.Value = value
	}
	doc.Moment = s.Say(target, "HTTP %d %s", doc.Status, body)
	return doc
}

// roundTrip returns a zero status if no whole response comes. It does not read an event stream, which may have no end.
func roundTrip(conn net.Conn, request string) (status int, body string) {
	if _, err := io.WriteString(conn, request); err != nil {
		return 0, ""
	}
	resp, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxDocument)), nil)
	if err != nil {
		return 0, ""
	}
	if transcript.MediaType(resp.Header) == typeEvents {
		return resp.StatusCode, ""
	}
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return 0, ""
	}
	return resp.StatusCode, string(text)
}
