package process

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/signin"
)

// An endpoint is the URL of one process.
type endpoint struct {
	*url.URL
	// port is what stands for the placeholder.
	port string
	// tokens are got only if the site signs in.
	tokens *signin.Session
}

// lent holds the ports given out lately. Until a process has bound its own, the system may offer that again.
var lent struct {
	sync.Mutex
	ports [256]int
	next  int
}

// listenLocally listens on a port that is not meant for another process.
func listenLocally() (net.Listener, int, error) {
	lent.Lock()
	defer lent.Unlock()
again:
	for {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, 0, err
		}
		port := l.Addr().(*net.TCPAddr).Port
		for _, other := range lent.ports {
			if other == port {
				_ = l.Close()
				continue again
			}
		}
		lent.ports[lent.next%len(lent.ports)] = port
		lent.next++
		return l, port, nil
	}
}

// newEndpoint picks the address for a process, and makes sure that nothing else answers there.
func (s *Site) newEndpoint(ctx context.Context) (e endpoint, err error) {
	if strings.Contains(s.URL, portMark) {
		l, port, err := listenLocally()
		if err != nil {
			return e, err
		}
		e.port, _ = strconv.Itoa(port), l.Close()
	}
	if e.URL, err = s.address(e.port); err == nil && e.port == "" && len(s.Command.Args) > 0 && e.reach(ctx) == nil {
		err = fmt.Errorf("something already listens on %s: stop it, use %s, or leave out the command", e.Host, portMark)
	}
	if err == nil {
		e.tokens = s.issuer.NewSession(e.URL)
	}
	return e, err
}

func (e endpoint) connect(ctx context.Context) (net.Conn, error) {
	port := e.Port()
	if port == "" {
		port = e.Scheme
	}
	return (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, "tcp", net.JoinHostPort(e.Hostname(), port))
}

func (e endpoint) dial(ctx context.Context) (net.Conn, error) {
	conn, err := e.connect(ctx)
	if err != nil || e.Scheme != "https" {
		return conn, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	secure := tls.Client(conn, &tls.Config{ServerName: e.Hostname(), NextProtos: []string{"http/1.1"}})
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

// reach reports why no connection can be made, or nil.
func (e endpoint) reach(ctx context.Context) error {
	conn, err := e.connect(ctx)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// listenLimit allows for a first start that compiles or downloads.
const listenLimit = time.Minute

// awaitListening waits until a process takes connections.
func (s *Site) awaitListening(ctx context.Context, p *child.Process, e endpoint) error {
	for began := time.Now(); e.reach(ctx) != nil; {
		switch {
		case p.Ended():
			return fmt.Errorf("the command ended with %v before it listened on %s\n%s", p.Wait(), e.Host, s.lastWords(p))
		case time.Since(began) > listenLimit:
			return fmt.Errorf("the command has not listened on %s in %v\n%s", e.Host, listenLimit, s.lastWords(p))
		case !sleep(ctx, min(2*time.Millisecond+time.Since(began)/10, 100*time.Millisecond)):
			return ctx.Err()
		}
	}
	return nil
}
