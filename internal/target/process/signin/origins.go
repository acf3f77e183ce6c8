package signin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// origins are the servers that may be contacted. Every request goes through them, and so does every redirect.
type origins []*url.URL

// A forbiddenError is a URL on none of the origins.
type forbiddenError struct{ origin string }

func (e forbiddenError) Error() string {
	return fmt.Sprintf("%s is not the target's origin, so mcpfuzz has not contacted it. "+
		"If it is an authorization server that is yours to use, add --authorization-server %[1]s", e.origin)
}

func (o origins) find(u *url.URL) (*url.URL, error) {
	if i := slices.IndexFunc(o, func(allowed *url.URL) bool { return transcript.SameOrigin(allowed, u) }); i >= 0 {
		return o[i], nil
	}
	return nil, forbiddenError{u.Scheme + "://" + u.Host}
}

// requestLimit bounds one request, and startLimit the wait for a server that has been started along with the target.
const requestLimit, startLimit = 20 * time.Second, 3 * time.Second

func (o origins) client() *http.Client { return &http.Client{Transport: o, Timeout: requestLimit} }

// RoundTrip dials the origin as the user has spelled it, and through no proxy.
func (o origins) RoundTrip(request *http.Request) (*http.Response, error) {
	origin, err := o.find(request.URL)
	if err != nil {
		return nil, err
	}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		for began := time.Now(); ; time.Sleep(startLimit / 100) {
			conn, err := (&net.Dialer{}).DialContext(ctx, network, net.JoinHostPort(origin.Hostname(), port))
			if !errors.Is(err, syscall.ECONNREFUSED) || origin == o[0] || time.Since(began) > startLimit {
				return conn, err
			}
		}
	}
	return (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
}
