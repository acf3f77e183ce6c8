package arguments

import (
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// Paging names the arguments by which a tool gives a list in pages.
type Paging struct {
	// Limit is the size of a page. One of Cursor and Offset says where it starts.
	Limit, Cursor, Offset string
}

// PagingOf returns how a tool is paged, and whether it is. An offset counts only if nothing suggests that it starts from 1.
func PagingOf(t *profile.Tool) (p Paging, paged bool) {
	for name, declared := range t.InputTree().Get("properties").Members() {
		fromOne := declared.Get("minimum").Source() == "1" || declared.Get("default").Source() == "1" ||
			strings.Contains(declared.Get("description").Str(), "1-")
		switch profile.FoldName(name) {
		case "limit", "pagesize", "perpage", "maxresults":
			p.Limit = name
		case "cursor", "pagetoken", "nextcursor", "after":
			p.Cursor = name
		case "offset", "skip":
			if !fromOne {
				p.Offset = name
			}
		}
	}
	return p, p.Limit != "" && p.Cursor+p.Offset != "" && Observes(t)
}

// Page returns the items of a tool's result, and its cursor for the next page or nil. ok is false unless it holds exactly one list.
func Page(result *jsontree.Value) (items []*jsontree.Value, next *jsontree.Value, ok bool) {
	page := result.Get("structuredContent")
	if content := result.Get("content").List(); page == nil && len(content) == 1 {
		page = Embedded(content[0].Get("text"))
	}
	if page.Is(jsontree.Array) {
		return page.Items, nil, true
	}
	lists := 0
	for name, member := range page.Members() {
		if member.Is(jsontree.Array) {
			items, lists = member.Items, lists+1
		} else if shared(words(name), []string{"cursor", "next"}) > 0 && (member.Str() != "" || member.Is(jsontree.Number)) {
			next = member
		}
	}
	return items, next, lists == 1
}
