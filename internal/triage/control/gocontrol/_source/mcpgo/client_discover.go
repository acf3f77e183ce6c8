// Needs client: func (c *Client) Discover(

package main

import (
	"github.com/mark3labs/mcp-go/client"
)

func init() {
	extensions = append(extensions, func(c *client.Client, methods map[string]method) { methods["server/discover"] = request(c.Discover) })
}
