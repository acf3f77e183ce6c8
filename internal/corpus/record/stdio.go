package record

import (
	"context"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/secret"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Stdio runs a server for the client at in and out, until the server ends or ctx does.
func (r *Recorder) Stdio(ctx context.Context, command []string, in io.Reader, out, log io.Writer) error {
	r.hide(func(s *secret.Set) {
		s.AddArgs(command)
		s.AddInherited(os.Environ())
	})
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	toServer, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	// To end a server is to close its input; only one that stays is killed.
	fromServer, serverOut := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.Cancel, cmd.WaitDelay = serverOut, log, toServer.Close, 2*time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	lines := func(from schema.Side) func(io.Reader) {
		return func(src io.Reader) { eachLine(src, func(line string) { r.note(from, line) }) }
	}
	go func() {
		_ = relay(toServer, in, lines(schema.Client))
		_ = toServer.Close()
	}()
	relayed := make(chan struct{})
	go func() {
		defer close(relayed)
		_ = fromServer.CloseWithError(relay(out, fromServer, lines(schema.Server)))
	}()
	err = cmd.Wait()
	_ = serverOut.Close()
	if ctx.Err() != nil {
		return nil
	}
	<-relayed
	return err
}
