// Package cli runs an SDK's server or client as a process. The README of this
// module describes the command line and the client's protocol.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// An App is the servers and clients of one SDK.
type App struct {
	ServeStdio func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error

	HTTP, HTTPJSON, HTTPStateless, SSE func(context.Context) (http.Handler, error)

	ConnectCommand          func(ctx context.Context, path string) (*session.Session, error)
	ConnectHTTP, ConnectSSE func(ctx context.Context, hc *http.Client, url string) (*session.Session, error)
}

var errUsage = errors.New(`usage:
  server stdio
  server http|http-json|http-stateless|sse ADDR
  client http|sse URL
  client stdio EXECUTABLE`)

// Main runs the command line, and exits if it fails.
func (a App) Main() {
	if err := a.run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		if errors.Is(err, errUsage) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func (a App) run(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == "server" && args[1] == "stdio" {
		return a.ServeStdio(ctx, os.Stdin, os.Stdout)
	}
	if len(args) != 3 {
		return errUsage
	}
	target := args[2]
	var connect connectFunc
	switch args[0] + " " + args[1] {
	case "server http":
		return serve(ctx, target, "/mcp", a.HTTP)
	case "server http-json":
		return serve(ctx, target, "/mcp", a.HTTPJSON)
	case "server http-stateless":
		return serve(ctx, target, "/mcp", a.HTTPStateless)
	case "server sse":
		return serve(ctx, target, "/sse", a.SSE)
	case "client stdio":
		connect = a.ConnectCommand
	case "client http":
		connect = overHTTP(a.ConnectHTTP)
	case "client sse":
		connect = overHTTP(a.ConnectSSE)
	default:
		return errUsage
	}
	limit, err := connectLimit()
	if err != nil {
		return err
	}
	d := newDriver(connect, os.Stdin, os.Stdout)
	d.reuse = os.Getenv("MCPFUZZ_REUSE") != ""
	return d.run(ctx, target, limit)
}

func overHTTP(connect func(context.Context, *http.Client, string) (*session.Session, error)) connectFunc {
	return func(ctx context.Context, url string) (*session.Session, error) {
		return connect(ctx, &http.Client{}, url)
	}
}

// serve prints the server's URL, which tells the port if addr left it open.
func serve(ctx context.Context, addr, path string, build func(context.Context) (http.Handler, error)) error {
	tcp, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return err
	}
	if !tcp.IP.IsLoopback() {
		return fmt.Errorf("%s is not a loopback address", addr)
	}
	handler, err := build(ctx)
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", tcp)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "http://%s%s\n", listener.Addr(), path)
	return http.Serve(listener, handler)
}
