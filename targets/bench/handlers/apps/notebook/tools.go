package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxResults = 50

func addTools(s *mcp.Server, b *notebook) {
	reads, repeatable := &mcp.ToolAnnotations{ReadOnlyHint: true}, &mcp.ToolAnnotations{IdempotentHint: true}
	tool := func(name, description string, hints *mcp.ToolAnnotations) *mcp.Tool {
		return &mcp.Tool{Name: name, Description: description, Annotations: hints}
	}
	list := tool("list_notes", "List notes, the newest first.", reads)
	list.InputSchema = listSchema()
	mcp.AddTool(s, list, b.listNotes)
	mcp.AddTool(s, tool("create_note", "Create a note, and return it with its id.", nil), b.createNote)
	mcp.AddTool(s, tool("get_note", "Get a note by its id.", reads), b.getNote)
	mcp.AddTool(s, tool("update_note", "Change the title or the body of a note.", repeatable), b.updateNote)
	mcp.AddTool(s, tool("append_line", "Add a line to the end of a note.", nil), b.appendLine)
	mcp.AddTool(s, tool("delete_note", "Delete a note for good.", repeatable), b.deleteNote)
	mcp.AddTool(s, tool("search_notes", "Find text in all notes, in any letter case.", reads), b.searchNotes)
	mcp.AddTool(s, tool("grep_note", "Show the lines of a note that match a regular expression.", reads), b.grepNote)
	mcp.AddTool(s, tool("export_notes", "Export notes as one Markdown document. Notes with no body are left out.", reads), b.exportNotes)
}

func text(format string, args ...any) (*mcp.CallToolResult, any, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprintf(format, args...)}}}, nil, nil
}

type noteID struct {
	ID string `json:"id" jsonschema:"the id of the note"`
}

type createArgs struct {
	Title string `json:"title" jsonschema:"a short title"`
	Body  string `json:"body,omitempty" jsonschema:"the text of the note"`
}

func (b *notebook) createNote(_ context.Context, _ *mcp.CallToolRequest, in createArgs) (*mcp.CallToolResult, note, error) {
	n, err := b.add(note{Title: in.Title, Body: in.Body})
	return nil, n, err
}

func (b *notebook) getNote(_ context.Context, _ *mcp.CallToolRequest, in noteID) (*mcp.CallToolResult, note, error) {
	n, err := b.get(in.ID)
	return nil, n, err
}

type updateArgs struct {
	noteID
	Title *string `json:"title,omitempty" jsonschema:"the new title; leave it out to keep the old one"`
	Body  *string `json:"body,omitempty" jsonschema:"the new text; leave it out to keep the old one"`
}

func (b *notebook) updateNote(_ context.Context, _ *mcp.CallToolRequest, in updateArgs) (*mcp.CallToolResult, note, error) {
	n, err := b.edit(in.ID, func(n *note) {
		if in.Title != nil {
			n.Title = *in.Title
		}
		given := in.Body != nil
		if bug("absent") {
			given = in.Title != nil
		}
		if given {
			n.Body = *in.Body
		}
	})
	return nil, n, err
}

type appendArgs struct {
	noteID
	Line string `json:"line" jsonschema:"the text to add"`
}

func (b *notebook) appendLine(_ context.Context, _ *mcp.CallToolRequest, in appendArgs) (*mcp.CallToolResult, any, error) {
	if _, err := b.edit(in.ID, func(n *note) { n.Body += "\n" + in.Line }); err != nil {
		return nil, nil, err
	}
	return text("Added a line to %s.", in.ID)
}

func (b *notebook) deleteNote(_ context.Context, _ *mcp.CallToolRequest, in noteID) (*mcp.CallToolResult, any, error) {
	if err := b.remove(in.ID); err != nil {
		return nil, nil, err
	}
	return text("Deleted %s.", in.ID)
}

type listArgs struct {
	Limit int `json:"limit"`
}

// listSchema is written out because a struct tag cannot give bounds.
func listSchema() *jsonschema.Schema {
	least, most := 1.0, float64(maxResults)
	limit := &jsonschema.Schema{Type: "integer", Description: "how many notes to list", Minimum: &least, Maximum: &most}
	if bug("invalid-schema") {
		limit.Type = "int"
	}
	return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{"limit": limit}}
}

func (b *notebook) listNotes(_ context.Context, _ *mcp.CallToolRequest, in listArgs) (*mcp.CallToolResult, any, error) {
	notes := b.newestFirst()
	var lines strings.Builder
	for _, n := range notes[:min(len(notes), cmp.Or(max(in.Limit, 0), maxResults))] {
		fmt.Fprintf(&lines, "\n- %s (id: %s)", n.Title, n.ID)
	}
	return text("Notes: %d%s", len(notes), &lines)
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"the text to look for"`
}

func (b *notebook) searchNotes(_ context.Context, _ *mcp.CallToolRequest, in searchArgs) (*mcp.CallToolResult, any, error) {
	if in.Query == "" || utf8.RuneCountInString(in.Query) > maxBody {
		return nil, nil, fmt.Errorf("a query has 1 to %d characters", maxBody)
	}
	query := strings.ToLower(in.Query)
	var hits []string
	for _, n := range b.newestFirst() {
		if marked, ok := highlight(strings.TrimSpace(n.Title+" "+n.Body), query); ok && len(hits) < maxResults {
			hits = append(hits, n.ID+": "+marked)
		}
	}
	return text("%s", cmp.Or(strings.Join(hits, "\n"), "No note matches."))
}

// highlight puts the first match of a lower-case query in bold.
func highlight(s, query string) (string, bool) {
	lower := strings.ToLower(s)
	start := strings.Index(lower, query)
	if start < 0 {
		return "", false
	}
	end := start + len(query)
	if bug("case-length") {
		return s[:start] + "**" + s[start:end] + "**" + s[end:], true
	}
	// ToLower keeps the number of runes, but not that of bytes.
	runes, from, to := []rune(s), utf8.RuneCountInString(lower[:start]), utf8.RuneCountInString(lower[:end])
	return string(runes[:from]) + "**" + string(runes[from:to]) + "**" + string(runes[to:]), true
}

type grepArgs struct {
	noteID
	Pattern string `json:"pattern" jsonschema:"a regular expression, such as ^TODO"`
}

func (b *notebook) grepNote(_ context.Context, _ *mcp.CallToolRequest, in grepArgs) (*mcp.CallToolResult, any, error) {
	n, err := b.get(in.ID)
	if err != nil {
		return nil, nil, err
	}
	if len(in.Pattern) > 100 {
		return nil, nil, errors.New("a pattern has at most 100 bytes")
	}
	var pattern *regexp.Regexp
	if bug("broken-pattern") {
		pattern = regexp.MustCompile(in.Pattern)
	} else if pattern, err = regexp.Compile(in.Pattern); err != nil {
		return nil, nil, fmt.Errorf("the pattern is not valid: %w", err)
	}
	var hits []string
	for i, line := range strings.Split(n.Body, "\n") {
		if pattern.MatchString(line) {
			hits = append(hits, fmt.Sprintf("%d: %s", i+1, line))
		}
	}
	return text("%s", cmp.Or(strings.Join(hits, "\n"), "No line matches."))
}

type exportArgs struct {
	IDs []string `json:"ids" jsonschema:"the ids of the notes, in order"`
}

func (b *notebook) exportNotes(ctx context.Context, _ *mcp.CallToolRequest, in exportArgs) (*mcp.CallToolResult, any, error) {
	if len(in.IDs) == 0 || len(in.IDs) > maxResults {
		return nil, nil, fmt.Errorf("give 1 to %d ids", maxResults)
	}
	sections := make([]chan string, len(in.IDs))
	for i, id := range in.IDs {
		n, err := b.get(id)
		if err != nil {
			return nil, nil, err
		}
		sections[i] = make(chan string, 1)
		go render(n, sections[i])
	}
	document := "# Notes\n"
	for _, section := range sections {
		select {
		case s := <-section:
			document += s
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
	return text("%s", document)
}

func render(n note, section chan<- string) {
	if n.Body == "" {
		if !bug("hang") {
			close(section)
		}
		return
	}
	section <- "\n## " + n.Title + "\n\n" + n.Body + "\n"
}
