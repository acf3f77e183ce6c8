package peer

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/arguments"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// A walk goes through at most maxWalk pages, of smallPage items where it can choose.
const maxWalk, smallPage, largePage = 40, 2, 50

// walk plays a step with the option pages: it asks for each page of a list, and then for the same items in another way.
func (s *session) walk(step testcase.Step) {
	params := cmp.Or(s.payload(step), &jsontree.Value{Kind: jsontree.Object})
	walk := &transcript.Walk{}
	ask := func(change func(params *jsontree.Value)) *message {
		changed := jsontree.MustParse(params.String())
		change(changed)
		m := s.request(step.Method, changed)
		if m != nil {
			s.p.await(s.p.Pace.Patience, func() bool { return m.Answer() != nil || s.settled(m) })
		}
		return m
	}
	if step.Method != "tools/call" {
		s.walkList(walk, ask)
	} else if tool := s.p.Profile.Tool(params.Get("name").Str()); tool != nil && params.Default("arguments", "{}").Is(jsontree.Object) {
		walkTool(walk, tool, ask)
	}
	s.Walks = append(s.Walks, walk)
}

type pageAsker func(change func(params *jsontree.Value)) *message

func (s *session) walkList(walk *transcript.Walk, ask pageAsker) {
	from := func(cursor string) *message {
		return ask(func(params *jsontree.Value) { params.Set("cursor", jsontree.NewString(cursor)) })
	}
	var cursors []string
	m := ask(func(params *jsontree.Value) { params.Delete("cursor") })
	for m.Succeeded() && len(walk.Pages) < maxWalk {
		walk.Pages = append(walk.Pages, m)
		next := m.Outcome().Get("nextCursor").Str()
		if walk.Complete = next == ""; walk.Complete || slices.Contains(cursors, next) {
			break
		}
		cursors = append(cursors, next)
		m = from(next)
	}
	for _, cursor := range cursors[:min(len(cursors), 2)] {
		if before := cursorBefore(cursor); before != "" && walk.Complete {
			walk.Controls = append(walk.Controls, from(before))
		}
	}
}

var lastNumber = regexp.MustCompile(`^(\D*)([1-9]\d{0,5})(\D*)$`)

// cursorBefore guesses the cursor that starts one item earlier, if this one is an offset, plain or in base64.
// A wrong guess costs nothing: only an item that the server then lists can prove anything.
func cursorBefore(cursor string) string {
	decrease := func(text string) string {
		match := lastNumber.FindStringSubmatch(text)
		if match == nil {
			return ""
		}
		n, _ := strconv.Atoi(match[2])
		return match[1] + strconv.Itoa(n-1) + match[3]
	}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		if text, err := encoding.DecodeString(cursor); err == nil && utf8.Valid(text) && decrease(string(text)) != "" {
			return encoding.EncodeToString([]byte(decrease(string(text))))
		}
	}
	return decrease(cursor)
}

func walkTool(walk *transcript.Walk, tool *profile.Tool, ask pageAsker) {
	paging, paged := arguments.PagingOf(tool)
	page := func(limit int, start *jsontree.Value) *message {
		return ask(func(params *jsontree.Value) {
			values := params.Get("arguments")
			values.Delete(paging.Cursor)
			values.Delete(paging.Offset)
			if values.Set(paging.Limit, jsontree.MustParse(strconv.Itoa(limit))); start != nil {
				values.Set(cmp.Or(paging.Cursor, paging.Offset), start)
			}
		})
	}
	var start *jsontree.Value
	namesNext := paging.Cursor != "" // a tool that says where the next page starts also says when there is none
	for count := 0; paged && !walk.Complete && len(walk.Pages) < maxWalk; {
		m := page(smallPage, start)
		items, next, ok := arguments.Page(m.Outcome())
		if !m.Succeeded() || !ok {
			return
		}
		walk.Pages, count = append(walk.Pages, m), count+len(items)
		namesNext = namesNext || next.Is(jsontree.Number)
		if start = next; !namesNext && len(items) > 0 {
			start = jsontree.MustParse(strconv.Itoa(count))
		}
		walk.Complete = start == nil || len(items) == 0
	}
	if len(walk.Pages) > 1 {
		most, err := strconv.Atoi(tool.InputTree().Get("properties", paging.Limit, "maximum").Source())
		if err != nil {
			most = largePage
		}
		walk.Controls = append(walk.Controls, page(min(most, largePage), nil))
	}
}
