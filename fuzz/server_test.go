package fuzz_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
)

// This file is a server as small as can be, in place of one built on an SDK.

var requestID = regexp.MustCompile(`^(".*"|-?\d+)$`)

// answer returns the response to a message, or "" if it needs none.
func answer(message []byte) (response string, valid bool) {
	var m struct {
		ID     json.RawMessage
		Method *string
		Params any
	}
	if json.Unmarshal(message, &m) != nil || m.ID != nil && !requestID.Match(m.ID) {
		return "", false
	}
	if m.ID == nil || m.Method == nil {
		return "", true
	}
	params, _ := m.Params.(map[string]any)
	outcome := `"error":{"code":-32601,"message":"no such method"}`
	switch method := *m.Method; {
	case method == "initialize":
		outcome = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"tiny","version":"1"}}`
	case method == "ping":
		outcome = `"result":{}`
	case method == "tools/list":
		outcome = `"result":{"tools":[{"name":"greet","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},` +
			`{"name":"erase","inputSchema":{"type":"object"}}]}`
	case method == "tools/call" && params["name"] == "greet":
		outcome = `"result":{"content":[{"type":"text","text":"hello"}]}`
	case method == "tools/call" && params["name"] == "erase":
		panic("a tool that is not read-only was called")
	case method == "tools/call":
		outcome = `"error":{"code":-32602,"message":"no such tool"}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, m.ID, outcome), true
}

func serve(_ context.Context, in io.ReadCloser, out io.WriteCloser) error {
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil
		}
		if response, _ := answer(line); response != "" {
			if _, err := fmt.Fprintln(out, response); err != nil {
				return err
			}
		}
	}
}

// handler serves at /api/mcp, to those who have the token.
func handler(context.Context) (http.Handler, error) {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /api/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer test-token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body)
		version := r.Header.Get("Mcp-Protocol-Version")
		switch response, valid := answer(body); {
		case !valid || version != "" && version != "2025-06-18":
			w.WriteHeader(http.StatusBadRequest)
		case response == "":
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, response)
		}
	})
	return http.NewCrossOriginProtection().Handler(mux), nil
}
