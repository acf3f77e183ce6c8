package peer

import (
	"github.com/mcpfuzz/mcpfuzz/internal/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/profile"
)

// Limits on what is learned, far above what real servers list.
const maxPages, maxListed = 2000, 20_000

// explore pages through everything that the server lists.
func (s *session) explore() {
	catalog := &s.p.run.Catalog
	catalog.Cursors = map[string]string{}
	// A name listed twice is read-only only if both entries say so.
	tools := map[string]*profile.Tool{}
	s.list("tools/list", "tools", func(item *jsontree.Value) {
		name, readOnly := item.Get("name").Str(), item.Get("annotations", "readOnlyHint").Source() == "true"
		if tool := tools[name]; tool != nil {
			tool.ReadOnly = tool.ReadOnly && readOnly
			return
		}
		tools[name] = &profile.Tool{
			Name: name, ReadOnly: readOnly,
			Input: []byte(item.Get("inputSchema").Source()), Output: []byte(item.Get("outputSchema").Source()),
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

func (s *session) list(method, member string, each func(*jsontree.Value)) {
	var params *jsontree.Value
	seen, listed := map[string]bool{"": true}, 0
	for len(seen) <= maxPages && s.Ready.Happened() {
		m := s.request(method, params)
		if m == nil || !s.p.await(s.p.Pace.Patience, func() bool { return m.Answer() != nil || s.settled(m) }) {
			return
		}
		for _, item := range m.Outcome().Get(member).List() {
			if listed++; listed > maxListed {
				return
			}
			each(item)
		}
		cursor := m.Outcome().Get("nextCursor")
		if seen[cursor.Str()] {
			return
		}
		seen[cursor.Str()], s.p.run.Catalog.Cursors[method] = true, cursor.Str()
		params = jsontree.MustParse(`{"cursor":` + cursor.Text + "}")
	}
}
