// Notebook is an MCP server for notes, on go-sdk. The variable BUGS switches on the mistakes that the benchmark looks for.
package main

import (
	"context"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var bugs = strings.Split(os.Getenv("BUGS"), ",")

func bug(id string) bool { return slices.Contains(bugs, id) || slices.Contains(bugs, "all") }

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "notebook", Version: "1.0.0"}, nil)
	addTools(server, &notebook{})
	addTemplates(server)
	if err := server.Run(context.Background(), &mcp.IOTransport{Reader: trimLines(os.Stdin), Writer: os.Stdout}); err != nil {
		log.Fatal(err)
	}
}
