package wire_test

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/wire"
)

func wantRead(t *testing.T, r io.Reader, want string, wantErr error) {
	t.Helper()
	if got, err := io.ReadAll(r); string(got) != want || !errors.Is(err, wantErr) {
		t.Errorf("read %q and %v, want %q and %v", got, err, want, wantErr)
	}
}

func write(w io.Writer, text string) error {
	_, err := io.WriteString(w, text)
	return err
}

func TestPipePushesBackAndKeepsWritesWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := wire.Pipe(2)
		done := make(chan error, 2)
		for _, text := range []string{"aaaaa", "bbbbb"} {
			go func() { done <- write(w, text) }()
			synctest.Wait()
		}
		if len(done) > 0 {
			t.Fatal("a write went past the capacity")
		}
		go func() { _, _ = <-done, <-done; _ = w.Close() }()
		wantRead(t, r, "aaaaabbbbb", nil)
	})
}

func TestClosingTheReaderBreaksABlockedWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := wire.Pipe(1)
		time.AfterFunc(time.Second, func() { _ = r.Close() })
		if err := write(w, "ab"); !errors.Is(err, syscall.EPIPE) {
			t.Errorf("got %v", err)
		}
		wantRead(t, r, "", os.ErrClosed)
	})
}

func connect(t *testing.T) (client, server net.Conn) {
	t.Helper()
	n := wire.NewNetwork(4, 4)
	client, err := n.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if server, err = n.Accept(); err != nil {
		t.Fatal(err)
	}
	return client, server
}

func TestHalfCloseLeavesTheWayBack(t *testing.T) {
	client, server := connect(t)
	_ = write(client, "up")
	wire.HalfClose(client)
	wantRead(t, server, "up", nil)
	_, _ = write(server, "down"), server.Close()
	wantRead(t, client, "down", nil)
}

func TestResetIsNoCleanEnd(t *testing.T) {
	client, server := connect(t)
	_ = write(client, "up")
	wire.Reset(client)
	wantRead(t, server, "up", syscall.ECONNRESET)
}

func TestDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := connect(t)
		began := time.Now()
		_ = client.SetDeadline(began.Add(time.Second))
		_ = client.SetDeadline(began.Add(time.Minute))
		if wantRead(t, client, "", os.ErrDeadlineExceeded); time.Since(began) != time.Minute {
			t.Errorf("the read ended after %v of virtual time", time.Since(began))
		}
		synctest.Wait()
		if err := write(client, "a"); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("a write after the deadline: got %v", err)
		}
		_, _, _ = client.SetDeadline(time.Time{}), write(server, "late"), server.Close()
		wantRead(t, client, "late", nil)
	})
}

func TestClosedNetwork(t *testing.T) {
	n := wire.NewNetwork(0, 0)
	waiting, _ := n.Dial(t.Context())
	_ = n.Close()
	wantRead(t, waiting, "", syscall.ECONNRESET)
	if _, err := n.Dial(t.Context()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("Dial: got %v", err)
	}
	if _, err := n.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept: got %v", err)
	}
}

func TestOutboxKeepsOrderWithoutBlocking(t *testing.T) {
	for _, capacity := range []int{0, 1} {
		synctest.Test(t, func(t *testing.T) {
			r, w := wire.Pipe(capacity)
			out, began := wire.NewOutbox(w), time.Now()
			out.Write("one ")
			out.Pause(time.Second)
			out.Write("two")
			out.Then(func() { _ = w.Close() })
			queued := time.Since(began)
			if wantRead(t, r, "one two", nil); queued != 0 || time.Since(began) != time.Second {
				t.Errorf("in virtual time, queued after %v and read after %v", queued, time.Since(began))
			}
		})
	}
}
