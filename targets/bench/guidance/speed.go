package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

func (b *bench) speed() table {
	rate := func(name, binary string) *cell {
		return newCell(name, binary, func(ctx context.Context, dir string) (string, error) {
			result, err := b.fuzz(ctx, dir, binary, b.nodeApp()...)
			return perSecond(result.Messages, result.Seconds), err
		})
	}
	t := table{heading: append(b.versionColumns("Messages a second"), "Bare loop"), alone: true}
	t.add("Node", rate("speed", b.current), rate("speed-earlier", b.earlier), newCell("speed-bare", "node", b.bareLoop))
	return t
}

func perSecond(n int64, seconds float64) string { return fmt.Sprintf("%.0f", float64(n)/seconds) }

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":` +
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"loop","version":"1"}}}`
	initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
	quote       = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":` +
		`{"name":"quote","arguments":{"account":"a","service":"b","region":"c"}}}`
)

// bareLoop calls the tool of one process, each time waiting for the answer.
func (b *bench) bareLoop(ctx context.Context, _ string) (string, error) {
	cmd := exec.CommandContext(ctx, "node", b.nodeApp()[2:]...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return "", err
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	answers := bufio.NewReader(out)
	ask := func(lines string) error {
		if _, err := io.WriteString(in, lines+"\n"); err != nil {
			return err
		}
		answer, err := answers.ReadString('\n')
		if err == nil && !strings.Contains(answer, `"result"`) {
			err = fmt.Errorf("the app answers %s", answer)
		}
		return err
	}
	if err := errors.Join(ask(initialize), ask(initialized+"\n"+fmt.Sprintf(quote, 1))); err != nil {
		return "", err
	}
	began, calls := time.Now(), int64(0)
	for ; time.Since(began) < min(b.time, 10*time.Second); calls++ {
		if err := ask(fmt.Sprintf(quote, calls+2)); err != nil {
			return "", err
		}
	}
	return perSecond(calls, time.Since(began).Seconds()), nil
}
