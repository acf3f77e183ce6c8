package fixtureproc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// The faults that take a trigger have it in a tools/call of echo with this text.
const trigger = "boom"

func server(fault string, args []string) {
	var s fixture.Server
	onTrigger := func(do func()) {
		s.Receive = func(frame string) string {
			if strings.Contains(frame, `"`+trigger+`"`) {
				do()
			}
			return frame
		}
	}
	onJunk := func(do func()) {
		s.Receive = func(frame string) string {
			if !json.Valid([]byte(frame)) {
				do()
			}
			return frame
		}
	}
	switch fault {
	case "exit":
		onTrigger(func() { check(fmt.Errorf("giving up, with key %s", os.Getenv("API_KEY"))) })
	case "panic":
		onTrigger(func() { panic("no " + trigger) })
	case "allocate":
		onTrigger(func() {
			var kept [][]byte
			for len(kept) < 1500 { // without end, as far as a test of the limit can tell
				kept = append(kept, bytes.Repeat([]byte{1}, 1<<20))
			}
			time.Sleep(time.Minute)
			runtime.KeepAlive(kept)
		})
	case "late":
		onTrigger(func() { time.AfterFunc(300*time.Millisecond, func() { os.Exit(9) }) })
	case "quit-on-junk":
		onJunk(func() { check(fmt.Errorf("not JSON")) })
	case "abort-on-junk":
		onJunk(func() { os.Exit(7) })
	case "fork":
		signal.Ignore(syscall.SIGTERM)
		cmd := command(Command("idle", "none")...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		check(cmd.Start())
		note(fmt.Sprint(cmd.Process.Pid))
	case "noisy":
		onTrigger(func() { fmt.Fprint(os.Stderr, strings.Repeat("a line of a log\n", 200_000)) })
	case "endless":
		onTrigger(func() {
			for chunk := strings.Repeat("x", 1<<16); ; {
				_, err := os.Stdout.WriteString(chunk)
				check(err)
			}
		})
	case "record":
		s.Receive = func(frame string) string { note(frame); return frame }
	case "locked":
		s.Intercept = func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Header.Get("Authorization") != "Bearer "+os.Getenv("API_KEY") {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			next.ServeHTTP(w, r)
		}
		onTrigger(func() { check(fmt.Errorf("giving up, with key %s", os.Getenv("API_KEY"))) })
	}
	if len(args) == 0 {
		check(s.ServeStdio(context.Background(), os.Stdin, os.Stdout))
		return
	}
	listen(s, args[0], args[1])
}

func listen(s fixture.Server, transport, port string) {
	build := s.HTTPHandler
	if transport == "sse" {
		build = s.SSEHandler
	}
	handler, err := build(context.Background())
	check(err)
	check(http.ListenAndServe("127.0.0.1:"+port, handler))
}

// note adds a line to the file that $NOTES names.
func note(line string) {
	f, err := os.OpenFile(os.Getenv("NOTES"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(err)
	_, err = f.WriteString(line + "\n")
	check(err)
	check(f.Close())
}

// idle outlasts any test, but not by much if one fails to end it.
func idle(string, []string) {
	signal.Ignore(syscall.SIGTERM)
	time.Sleep(5 * time.Minute)
}
