package peer

import (
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Limits on what is learned, far above what real servers list.
const maxPages, maxListed = 2000, 20_000

// explore pages through everything that the server lists.
func (s *session) explore() {
	catalog := &s.p.run.Catalog
	catalog.Cursors, catalog.ListErrors = map[string]string{}, map[string]string{}
	catalog.Tasks = s.declaresTasks()
	// A name listed twice is read-only only if both entries say so.
	tools := map[string]*profile.Tool{}
	s.list("tools/list", "tools", func(item *jsontree.Value) {
		name, readOnly := item.Get("name").Str(), item.Get("annotations", "readOnlyHint").Source() == "true"
		if tool := tools[name]; tool != nil {
			tool.ReadOnly = tool.ReadOnly && readOnly
			return
		}
		tools[name] = &profile.Tool{
			Name: name, ReadOnly: readOnly, Idempotent: item.Get("annotations", "idempotentHint").Source() == "true",
			Description: textsafe.Clip(item.Get("description").Str(), 2000),
			Input:       []byte(item.Get("inputSchema").Source()), Output: []byte(item.Get("outputSchema").Source()),
			TaskSupport: profile.ParseTaskSupport(item.Get("execution", "taskSupport").Str()),
		}
		catalog.Tools = append(catalog.Tools, tools[name])
	})
	s.list("prompts/list", "prompts", func(item *jsontree.Value) {
		prompt := profile.Prompt{Name: item.Get("name").Str()}
		for _, argument := range item.Get("arguments").List() {
			prompt.Arguments = append(prompt.Arguments, argument.Get("name").Str())
			if argument.Get("required").Source() == "true" {
				prompt.Required = append(prompt.Required, argument.Get("name").Str())
			}
		}
		catalog.Prompts = append(catalog.Prompts, prompt)
	})
	s.list("resources/list", "resources", func(item *jsontree.Value) {
		catalog.Resources = append(catalog.Resources, item.Get("uri").Str())
	})
	s.list("resources/templates/list", "resourceTemplates", func(item *jsontree.Value) {
		catalog.Templates = append(catalog.Templates, item.Get("uriTemplate").Str())
	})
}

// list pages through one list. If the server declares it and does not give it, the catalog says why.
func (s *session) list(method, member string, each func(*jsontree.Value)) {
	catalog, limit := &s.p.run.Catalog, s.p.Pace.Patience
	declared := s.Declares(schema.Server, transcript.Capability(method))
	if !declared && member != "tools" { // tools are worth finding even so
		return
	} else if !declared {
		limit = s.p.Pace.Step
	}
	var params *jsontree.Value
	followed, listed := map[string]bool{}, map[string]bool{}
	for len(followed) < maxPages && s.Ready.Happened() {
		m := s.request(method, params)
		if m != nil {
			s.p.await(limit, func() bool { return m.Answer() != nil || s.settled(m) })
		}
		if m.Outcome() == nil {
			// An empty cursor is often meant as "no more", and then the list is whole.
			if declared && m.Answer().Code() != "-32601" && params.Get("cursor").Source() != `""` {
				var failure transcript.Probe
				s.noteFailure(&failure, m)
				catalog.ListErrors[method] = textsafe.Clip(failure.Detail, 300)
			}
			return
		}
		for _, item := range m.Outcome().Get(member).List() {
			if !listed[item.Text] && len(listed) < maxListed {
				listed[item.Text] = true
				each(item)
			}
		}
		cursor := m.Outcome().Get("nextCursor")
		ends := !cursor.Is(jsontree.String) || cursor.Str() == "" && !s.Modern()
		if ends || followed[cursor.Str()] || len(listed) == maxListed {
			return
		}
		followed[cursor.Str()], catalog.Cursors[method] = true, cursor.Str()
		params = jsontree.MustParse(`{"cursor":` + cursor.Text + "}")
	}
}
