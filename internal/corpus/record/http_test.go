package record

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestWholeBodyOutlivesItsSource(t *testing.T) {
	source, w := io.Pipe()
	go func() {
		_, _ = io.WriteString(w, "{}")
		_ = w.Close()
	}()
	body := newRecorder(t, schema.Server).tapBody(schema.Client, source)
	_ = source.Close()
	if got, err := io.ReadAll(body); string(got) != "{}" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReplyBeginsBeforeALongRequestEnds(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		_, _ = io.WriteString(w, "read ")
		_ = control.Flush()
		n, _ := io.Copy(io.Discard, r.Body)
		_, _ = fmt.Fprint(w, n)
	}))
	t.Cleanup(upstream.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := newRecorder(t, schema.Server)
	go func() {
		_ = r.HTTP(t.Context(), listener, &url.URL{Scheme: "http", Host: upstream.Listener.Addr().String()})
	}()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	rest, late := io.Pipe()
	context.AfterFunc(ctx, func() { _ = late.Close() })
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+listener.Addr().String(), io.MultiReader(strings.NewReader(strings.Repeat("x", maxMessage)), rest))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := upstream.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.WriteString(late, "end")
	_ = late.Close()
	if got, err := io.ReadAll(resp.Body); string(got) != fmt.Sprint("read ", maxMessage+3) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
