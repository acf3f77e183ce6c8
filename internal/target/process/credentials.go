package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/signin"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// checkCredentials reports what is wrong with the users and their ways to sign in.
func (t *Options) checkCredentials() error {
	first, second := t.SignIn.Accounts[0], t.SignIn.Accounts[1]
	switch {
	case t.SignIn.Given() && (t.URL == "" || t.Proxy):
		return errors.New("mcpfuzz signs in only to a server with a --url, and to no proxy: give a proxy its token with --header")
	case t.SignIn.Given() && t.Header.Get("Authorization") != "":
		return errors.New("the header Authorization has a token already: leave it out, or the flags for signing in")
	case second.ID != "" && (first.ID == "" || first.ID == second.ID || t.SecondHeader.Get("Authorization") != ""):
		return errors.New("--oauth-second-client needs an --oauth-client of another user, and no Authorization in --second-header")
	case len(t.SecondHeader) > 0 && len(t.Header) == 0 && !t.SignIn.Given():
		return errors.New("--second-header is for a second user: give the first user's credentials with --header")
	case len(t.SecondHeader) > 0 && second.ID == "" && peer.SameUser(t.Header, t.SecondHeader):
		return errors.New("--second-header has the same credentials as --header: give those of another user")
	}
	for _, server := range t.SignIn.Servers {
		switch u, err := url.Parse(server); {
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil:
			return errors.New("bad --authorization-server: want a URL such as http://localhost:3001")
		case !loopback(u.Hostname()) && t.Command.Sandbox:
			return fmt.Errorf("%s is not a loopback host, and --sandbox cuts the network", u.Hostname())
		case !loopback(u.Hostname()) && u.Scheme != "https":
			return fmt.Errorf("the authorization server %s is not on loopback, so it needs https", u.Hostname())
		}
	}
	return nil
}

// hideToken also hides the wrong tokens that the peer makes of a right one.
func (s *Site) hideToken(token string) {
	s.secrets.Add("token", token)
	for _, near := range peer.NearMisses(token) {
		s.secrets.Add("", near)
	}
}

// targetAt says how the peer reaches one process, and as whom.
func (s *Site) targetAt(ctx context.Context, e endpoint) peer.Connector {
	target := peer.Connector{
		URL: e.URL, Dial: func(context.Context) (net.Conn, error) { return e.dial(ctx) },
		Header: s.Header, Credentials: peer.Credentials{SecondHeader: s.SecondHeader},
	}
	if s.signsIn.Load() {
		target.Token = func(user int) string {
			token, _, _ := e.tokens.Token(ctx, user)
			return token
		}
	}
	return target
}

// An admission gets the peer its tokens for one job, and says when the job has to be played again with new ones.
type admission struct {
	site    *Site
	replays int

	// What follows is of the latest playing. The peer may still ask for a token after it has been given up.
	mu     sync.Mutex
	tokens *signin.Session
	// expiry is the earliest of the tokens that were used, and err why one could not be had.
	expiry time.Time
	err    error
}

// target is targetAt for a case. It signs in first, so that no wait of the peer takes in that time.
func (a *admission) target(ctx context.Context, e endpoint, c *testcase.Case) peer.Connector {
	target := a.site.targetAt(ctx, e)
	a.tokens, a.expiry, a.err = e.tokens, time.Time{}, nil
	if target.Token == nil {
		return target
	}
	target.Token = func(user int) (token string) {
		a.mu.Lock()
		defer a.mu.Unlock()
		var expiry time.Time
		if a.err == nil {
			token, expiry, a.err = e.tokens.Token(ctx, user)
		}
		if !expiry.IsZero() && (a.expiry.IsZero() || expiry.Before(a.expiry)) {
			a.expiry = expiry
		}
		return token
	}
	target.Token(0)
	target.Token(1)
	target.Issued = map[string]string{}
	for _, step := range c.Steps {
		switch choice := step.Get(testcase.Token); choice {
		case testcase.OtherAudience:
			target.Issued[choice] = e.tokens.OtherAudience(ctx)
		case testcase.LessScope:
			target.Issued[choice] = e.tokens.LessScope(ctx)
		}
	}
	return target
}

// maxReplays bounds how often a job is played again for a new token.
const maxReplays = 3

// review reports whether a run went wrong for want of a valid token, and should be played again. A crash counts all the same.
func (a *admission) review(run *peer.Run) (again bool, err error) {
	s, refused := a.site, a.site.refusedProbes(run)
	switch {
	case len(run.Crashes) > 0:
		return false, nil
	case errors.Is(a.err, signin.ErrNoServer) && !s.SignIn.Given():
		return false, errors.New("the server answers HTTP 401: " + giveToken)
	case a.err != nil:
		return false, fmt.Errorf("signing in: %s", textsafe.Line(s.Hide(a.err.Error())))
	case !s.signsIn.Load():
		// A server that turns away the very first handshake is asked how to sign in.
		if again = len(refused) > 0 && len(run.Profile.Revisions) == 0 && len(s.Header) == 0; again {
			s.signsIn.Store(true)
		}
		return again, nil
	}
	for _, st := range refused {
		a.tokens.Forget(transcript.BearerToken(st.Request))
	}
	// Expiry is in whole seconds, and a server may end the streams that an expired token has opened.
	expired := !a.expiry.IsZero() && time.Until(a.expiry) < time.Second
	a.replays++
	again = len(refused) > 0 || expired && (troubled(run) || refusesUser(run))
	if again && a.replays > maxReplays && len(run.Profile.Revisions) == 0 {
		return false, errors.New("the server answers HTTP 401 to the token that its authorization server has just issued: " +
			"try --oauth-scope, or " + giveToken)
	}
	return again && a.replays <= maxReplays, nil
}

const giveToken = "give it credentials with --header 'Authorization: Bearer TOKEN'"

// refusedProbes returns the latest plain handshake or probe of each user who can sign in, if it got 401.
// A server may shut out one session for what it did.
func (s *Site) refusedProbes(run *peer.Run) (refused []*transcript.Stream) {
	latest := map[int]*transcript.Probe{}
	for _, session := range run.Sessions {
		for _, probe := range []*transcript.Probe{session.Greeting, session.Probe} {
			if last := latest[session.User]; probe != nil && (last == nil || last.Before(probe.Moment)) {
				latest[session.User] = probe
			}
		}
	}
	if s.SignIn.Accounts[1].ID == "" {
		delete(latest, 1)
	}
	for _, probe := range latest {
		if probe.Failed() && probe.Exchange != nil && probe.Exchange.Status == http.StatusUnauthorized {
			refused = append(refused, probe.Exchange)
		}
	}
	return refused
}

// refusesUser reports whether any request with a user's own token got 401.
func refusesUser(run *peer.Run) bool {
	return slices.ContainsFunc(run.Sessions, func(s *transcript.Session) bool {
		return slices.ContainsFunc(s.Streams, func(st *transcript.Stream) bool {
			return st.Status == http.StatusUnauthorized && st.OtherToken() == ""
		})
	})
}
