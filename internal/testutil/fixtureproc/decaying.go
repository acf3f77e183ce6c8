package fixtureproc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// limit returns $AFTER, the count at which a fault sets in.
func limit() int64 {
	n, err := strconv.ParseInt(os.Getenv("AFTER"), 10, 64)
	check(err)
	return n
}

// launches counts this process in the file that $NOTES names, and returns how many there have been.
func launches() int64 {
	note("")
	info, err := os.Stat(os.Getenv("NOTES"))
	check(err)
	return info.Size()
}

// decaying is a server that starts well, and goes bad after $AFTER requests or launches.
func decaying(fault string, args []string) {
	var s fixture.Server
	var count atomic.Int64
	due := func() bool { return count.Add(1) > limit() }
	refuse := func(status int, when func(*http.Request) bool) {
		s.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if when(r) {
				w.WriteHeader(status)
				return
			}
			next.ServeHTTP(w, r)
		}
	}
	switch fault {
	case "status-500":
		refuse(http.StatusInternalServerError, func(*http.Request) bool { return due() })
	case "status-401":
		refuse(http.StatusUnauthorized, func(*http.Request) bool { return due() })
	case "poisoned":
		var poisoned atomic.Bool
		refuse(http.StatusInternalServerError, func(*http.Request) bool { return poisoned.Load() })
		s.Receive = func(frame string) string {
			poisoned.CompareAndSwap(false, strings.Contains(frame, `"`+trigger+`"`))
			return frame
		}
	case "mute":
		s.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if due() {
				_, _ = io.Copy(io.Discard, r.Body) // or the context would not end with the connection
				<-r.Context().Done()
				return
			}
			next.ServeHTTP(w, r)
		}
	case "exit":
		s.Receive = func(frame string) string {
			if due() {
				os.Exit(3)
			}
			return frame
		}
	case "tool-hangs":
		s.Tools = []fixture.Tool{{Name: "stuck", Call: func(r *fixture.Request) (string, error) {
			if due() {
				<-r.Context.Done()
			}
			return `{"content":[]}`, nil
		}}}
	case "list-fails":
		s.Methods = fixture.Methods{"tools/list": func(*fixture.Request) (string, error) { return "", errors.New("no database") }}
	case "mute-start":
		if launches() > limit() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			return
		}
	case "slow-start":
		time.Sleep(time.Second)
	case "no-start":
		check(errors.New("cannot find module"))
	case "one-instance":
		defer holdLock()()
	}
	if len(args) == 0 {
		check(s.ServeStdio(context.Background(), os.Stdin, os.Stdout))
		return
	}
	listen(s, args[0], args[1])
}

// holdLock exits if another process has the lock. A socket is one that ends with its process, however that ends.
func holdLock() (release func()) {
	path := os.Getenv("NOTES")
	if address, err := os.ReadFile(path); err == nil {
		if conn, err := net.Dial("tcp", string(address)); err == nil {
			check(errors.Join(errors.New("already running"), conn.Close()))
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	check(os.WriteFile(path, []byte(listener.Addr().String()), 0o600))
	return func() { _ = listener.Close() }
}

// supervisor starts a decaying server again whenever it ends.
func supervisor(fault string, args []string) {
	for {
		fmt.Fprintln(os.Stderr, command(Command(append([]string{"decaying", fault}, args...)...)...).Run())
	}
}
