// Package apptest checks that a target's own code works on correct traffic, so
// that what the fuzzer finds can be put down to the SDK.
package apptest

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpfuzz/mcpfuzz/targets/internal/catalog"
	"github.com/mcpfuzz/mcpfuzz/targets/internal/session"
)

// required holds a value for each argument that some tool requires.
var required = map[string]any{"text": "hello", "region": "north", "values": []int{2, 1}}

// alwaysFail names the tools that no plain call can satisfy.
var alwaysFail = []string{catalog.Fail.Name, catalog.Reject.Name, catalog.SignIn.Name, catalog.Task.Name}

type tool struct {
	Name        string
	InputSchema struct{ Required []string }
	Annotations struct{ ReadOnlyHint bool }
}

// Check calls every tool with its required arguments alone, and fetches every
// prompt and resource. The tools named in optional may fail, because this pair
// lacks something that they need.
func Check(t *testing.T, pair Pair, optional ...string) {
	s, err := pair(t)
	if err != nil {
		t.Fatalf("connecting: %v", err)
	}
	c := caller{t, s}
	c.checkTools(optional)
	c.checkLibrary()
	if err := c.call("no/such", nil, nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("unknown method: got %v, want ErrUnsupported", err)
	}
	if err := s.Close(); err != nil {
		t.Errorf("closing: %v", err)
	}
}

type caller struct {
	t *testing.T
	s *session.Session
}

func (c caller) checkTools(optional []string) {
	var list struct{ Tools []tool }
	c.must("tools/list", nil, &list)
	if len(list.Tools) <= catalog.PageSize {
		c.t.Errorf("tools/list: got %d tools, want more than one page", len(list.Tools))
	}
	for _, tool := range list.Tools {
		if got, want := tool.Annotations.ReadOnlyHint, tool.Name != catalog.Save.Name; got != want {
			c.t.Errorf("%s: readOnlyHint is %t, want %t", tool.Name, got, want)
		}
		args := map[string]any{}
		for _, name := range tool.InputSchema.Required {
			args[name] = required[name]
		}
		var result struct {
			IsError bool
			Content []struct{ Text string }
		}
		err := c.call("tools/call", map[string]any{"name": tool.Name, "arguments": args}, &result)
		failed := err != nil || result.IsError || len(result.Content) == 0
		if want := slices.Contains(alwaysFail, tool.Name); failed != want && !slices.Contains(optional, tool.Name) {
			c.t.Errorf("%s: got %.200v, %v; want failure: %t", tool.Name, result.Content, err, want)
		}
	}
}

func (c caller) checkLibrary() {
	var lists struct {
		Prompts   []struct{ Name string }
		Resources []struct{ URI string }
	}
	c.must("prompts/list", nil, &lists)
	c.must("resources/list", nil, &lists)
	if min(len(lists.Prompts), len(lists.Resources)) < len(catalog.Topics) {
		c.t.Errorf("got %+v, want a prompt and a resource for each topic", lists)
	}
	for _, prompt := range lists.Prompts {
		var result json.RawMessage
		c.must("prompts/get", map[string]any{"name": prompt.Name, "arguments": map[string]string{"topic": "tides"}}, &result)
		if !strings.Contains(string(result), "tides") {
			c.t.Errorf("prompt %s: got %s, want its argument in it", prompt.Name, result)
		}
	}
	for _, resource := range lists.Resources {
		var result struct{ Contents []struct{ URI string } }
		c.must("resources/read", map[string]string{"uri": resource.URI}, &result)
		if !slices.Contains(result.Contents, resource) {
			c.t.Errorf("resource %s: got %+v, want its contents", resource.URI, result)
		}
	}
}

func (c caller) must(method string, params, result any) {
	c.t.Helper()
	if err := c.call(method, params, result); err != nil {
		c.t.Errorf("%s %v: %v", method, params, err)
	}
}

func (c caller) call(method string, params, result any) error {
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Second)
	defer cancel()
	data, err := json.Marshal(params)
	if err != nil {
		return err
	}
	got, err := c.s.Call(ctx, method, data)
	if err != nil {
		return err
	}
	if data, err = json.Marshal(got); err != nil {
		return err
	}
	return json.Unmarshal(data, result)
}
