// Command mcpgo runs the mcp-go servers and clients as processes.
package main

import (
	"github.com/mcpfuzz/mcpfuzz/targets/internal/cli"
	"github.com/mcpfuzz/mcpfuzz/targets/mcpgo/app"
)

func main() {
	cli.App{
		ServeStdio:     app.ServeStdio,
		HTTP:           app.HTTP,
		HTTPJSON:       app.HTTPJSON,
		HTTPStateless:  app.HTTPStateless,
		SSE:            app.SSE,
		ConnectCommand: app.ConnectCommand,
		ConnectHTTP:    app.ConnectHTTP,
		ConnectSSE:     app.ConnectSSE,
	}.Main()
}
