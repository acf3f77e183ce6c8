package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// In a script, "mcpfuzz files FILE [PORT]" is a server whose tools use files and sockets. It does not start without FILE.
func init() {
	if len(os.Args) < 3 || os.Args[1] != "files" {
		return
	}
	if _, err := os.Stat(os.Args[2]); err != nil {
		log.Fatal(err)
	}
	tool := func(name string, call func() string) fixture.Tool {
		return fixture.Tool{Name: name, Call: func(*fixture.Request) (string, error) { return fixture.Text(call()), nil }}
	}
	s := fixture.Server{Tools: []fixture.Tool{tool("where", where), tool("consume", consume), tool("reach", reach), tool("die", die)}}
	if len(os.Args) > 3 {
		handler, _ := s.HTTPHandler(context.Background())
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[3], handler))
	}
	_ = s.ServeStdio(context.Background(), os.Stdin, os.Stdout)
	os.Exit(0)
}

func where() string {
	dir, _ := os.Getwd()
	// A dialogue clips long lines.
	text := fmt.Sprintf("home=%s db=%s mode=%s", os.Getenv("HOME"), os.Getenv("DB"), os.Getenv("MODE"))
	return "dir=" + filepath.Base(dir) + " " + strings.ReplaceAll(text, dir, ".")
}

// consume fails only while the seed's file is there, and removes it.
func consume() string {
	if path, _ := filepath.Abs("note.txt"); os.Remove(path) == nil {
		log.Fatal("lost ", path)
	}
	return "nothing left"
}

// reach tries its own folder, and the file and listeners that the script has set up.
func reach() string {
	dial := func(network, address string) bool {
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	}
	write := func(path string) bool { return os.WriteFile(path, []byte("changed\n"), 0o600) == nil }
	return fmt.Sprintf("inside=%v outside=%v chmod=%v tcp=%v unix=%v", write("own.txt"), write(os.Getenv("OUTSIDE")),
		os.Chmod(os.Getenv("OUTSIDE"), 0o600) == nil, dial("tcp", os.Getenv("TCP")), dial("unix", os.Getenv("UNIX")))
}

func die() string {
	log.Print("last words")
	self, _ := os.FindProcess(os.Getpid())
	_ = self.Signal(syscall.SIGKILL)
	select {}
}

// listen opens two listeners for as long as the script runs, and puts their addresses in $TCP and $UNIX.
func listen(ts *testscript.TestScript, _ bool, _ []string) {
	tcp, tcpErr := net.Listen("tcp", "127.0.0.1:0")
	unix, unixErr := net.Listen("unix", ts.MkAbs("s"))
	ts.Check(errors.Join(tcpErr, unixErr))
	ts.Defer(func() { _, _ = tcp.Close(), unix.Close() })
	ts.Setenv("TCP", tcp.Addr().String())
	ts.Setenv("UNIX", unix.Addr().String())
}

// call writes the case NAME.txt, which calls the tool of that name, for each argument.
func call(ts *testscript.TestScript, _ bool, names []string) {
	const form = "-- case --\nformat 1\ntarget server\nrevision 2025-11-25\n-- steps --\nsend tools/call {\"name\":%q,\"arguments\":{}}\n"
	for _, name := range names {
		ts.Check(os.WriteFile(ts.MkAbs(name+".txt"), fmt.Appendf(nil, form, name), 0o600))
	}
}

// tidy fails if a scratch folder is still there.
func tidy(ts *testscript.TestScript, _ bool, _ []string) {
	if left, _ := filepath.Glob(filepath.Join(ts.Getenv("TMPDIR"), "mcpfuzz-scratch-*")); len(left) > 0 {
		ts.Fatalf("not removed: %v", left)
	}
}
