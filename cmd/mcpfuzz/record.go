package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/corpus/record"
	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func init() { subcommands = append(subcommands, recordCommand) }

const recordHelp = `Sit between a real client and a server, and save their session as a case.

  record --out FILE -- CMD ARGS    give the client this in place of a stdio server's command
  record --out FILE --url URL      give the client the URL that this prints; Ctrl-C ends it

No header, URL or variable is saved, and credentials in the messages are masked.
The rest of what was said is kept, so read the case before you share it.`

func recordCommand() *cobra.Command {
	recorder := &record.Recorder{Side: schema.Server}
	var address string
	var port uint16
	var replace bool
	cmd := &cobra.Command{
		Use:   "record [flags] --out FILE (--url URL | -- CMD ARGS)",
		Short: "Save a real session as a seed case",
		Long:  recordHelp,
	}
	flags := cmd.Flags()
	flags.StringVarP(&recorder.Path, "out", "o", "", "`file` to save the case in")
	flags.BoolVar(&replace, "replace", false, "replace the file if it exists, as when a client starts its server more than once")
	flags.StringVar(&address, "url", "", "`URL` of an HTTP server")
	flags.Uint16Var(&port, "port", 0, "`port` of 127.0.0.1 to listen on (default: a free one)")
	flags.Func("side", "make it a case for a `server` (default) or for a client", func(name string) (err error) {
		recorder.Side, err = parseSide(name)
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if recorder.Path == "" {
			return usageError(cmd, "--out is required")
		}
		if (address == "") == (len(args) == 0) || len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
			return usageError(cmd, "give either --url, or a command after --")
		}
		if _, err := os.Stat(recorder.Path); !replace && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s exists, or cannot be written: name another file, or add --replace", recorder.Path)
		}
		var err error
		if address == "" {
			err = recorder.Stdio(cmd.Context(), args, cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		} else {
			err = recordHTTP(cmd, recorder, address, port)
		}
		steps, saveErr := recorder.Finish()
		if saveErr == nil { // on stderr, since stdout may be the client's
			cmd.PrintErrf("saved %s in %s\n", console.Count(steps, "step"), recorder.Path)
		}
		if steps >= record.MaxSteps {
			cmd.PrintErrln("the rest of the session was passed on, and not saved")
		}
		return errors.Join(err, saveErr)
	}
	return cmd
}

func recordHTTP(cmd *cobra.Command, recorder *record.Recorder, address string, port uint16) error {
	upstream, err := url.Parse(address)
	if err != nil || upstream.Scheme != "http" && upstream.Scheme != "https" || upstream.Host == "" {
		return usageError(cmd, "bad URL: want one such as http://127.0.0.1:8000/mcp") // not quoted, since it may hold a key
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(int(port)))
	if err != nil {
		return err
	}
	printf(cmd, "point the client at http://%s%s\n", listener.Addr(), upstream.EscapedPath())
	return recorder.HTTP(cmd.Context(), listener, upstream)
}
