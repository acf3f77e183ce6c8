package schema

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// description is the protocol in a notation of our own. An entry starts at the
// margin and goes on over indented lines:
//
//	entry  = name [marks] "=" type
//	type   = [marks] all {"|" [marks] all}
//	all    = term {"&" term}
//	term   = atom {"+"keyword literal}
//	atom   = primitive | literal | name | "[]" atom | "(" type ")" | "{" [member {"," member}] "}"
//	member = [marks] (name ["?"] ":" type | "*" ":" type | "..."name)
//	marks  = "<" a letter for each revision that has this part ">"
//
// "...name" copies the members of another entry, and later members replace
// earlier ones. An entry that is in lower case, or that the revision lacks, is
// written out wherever it is used: that is how older revisions spell what
// newer ones have named.
//
//go:embed protocol.txt
var description string

// A tree is a JSON object, most often a schema that is not yet compiled.
type tree = map[string]any

type entry struct{ marks, body string }

// entries only splits the description. Most processes parse a small part of it.
var entries = sync.OnceValue(func() map[string]entry { return split(description) })

func split(description string) map[string]entry {
	all := make(map[string]entry, 256)
	var name string
	for line := range strings.Lines(description) {
		switch line[0] {
		case '#', '\n', '\r':
		case '\t':
			all[name] = entry{all[name].marks, all[name].body + line}
		default:
			head, body, _ := strings.Cut(line, " = ")
			var marks string
			name, marks, _ = strings.Cut(head, " ")
			all[name] = entry{marks, body}
		}
	}
	return all
}

// An edition reads the description as one revision.
type edition struct {
	letter byte
	// extension holds entries that come before those of the description. It may be nil.
	extension map[string]entry
}

func editionOf(rev Revision) edition {
	return edition{letter: byte('A' + slices.Index(Revisions(), rev))}
}

func (e edition) lookup(name string) (entry, bool) {
	if ent, ok := e.extension[name]; ok {
		return ent, true
	}
	ent, ok := entries()[name]
	return ent, ok
}

func (e edition) in(marks string) bool {
	return marks == "" || strings.IndexByte(marks, e.letter) >= 0
}

func (e edition) defines(name string) bool {
	ent, ok := e.lookup(name)
	return ok && unicode.IsUpper(rune(name[0])) && e.in(ent.marks)
}

func (e edition) names() []string {
	all := maps.Clone(entries())
	maps.Copy(all, e.extension)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return !e.defines(name) })
}

// parse returns a fresh JSON Schema for the entry. A mistake in the
// description panics; the tests parse all of it.
func (e edition) parse(name string) tree {
	ent, ok := e.lookup(name)
	if !ok {
		panic("schema: protocol.txt has no entry " + name)
	}
	p := parser{edition: e, name: name, rest: ent.body}
	p.next()
	t := p.union()
	p.expect("")
	return t
}

type parser struct {
	edition
	name, token, rest string
}

// next returns the current token and moves on. The last token is "".
func (p *parser) next() string {
	token := p.token
	p.rest = strings.TrimLeft(p.rest, " \t\r\n")
	n := strings.IndexAny(p.rest, " \t\r\n{}()]|&,:?")
	switch {
	case n < 0:
		n = len(p.rest)
	case n == 0, p.rest[n] == ']':
		n++
	}
	p.token, p.rest = p.rest[:n], p.rest[n:]
	return token
}

func (p *parser) accept(token string) bool {
	if p.token != token {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		panic(fmt.Sprintf("schema: protocol.txt: %s: got %q, want %q", p.name, p.token, token))
	}
}

// marked reports whether the part that follows is in this revision.
func (p *parser) marked() bool {
	return !strings.HasPrefix(p.token, "<") || p.in(p.next())
}

func (p *parser) union() tree {
	var branches, values, types []any
	for more := true; more; more = p.accept("|") {
		keep, t := p.marked(), p.intersection()
		if !keep {
			continue
		}
		branches = append(branches, t)
		if v, ok := t["const"].(string); ok {
			values = append(values, v)
		} else if name, ok := t["type"].(string); ok && len(t) == 1 {
			types = append(types, name)
		}
	}
	switch len(branches) {
	case 1:
		return branches[0].(tree)
	case len(values):
		return tree{"type": "string", "enum": values}
	case len(types):
		return tree{"type": types}
	}
	return tree{"anyOf": branches}
}

func (p *parser) intersection() tree {
	parts := []any{p.term()}
	for p.accept("&") {
		parts = append(parts, p.term())
	}
	if len(parts) == 1 {
		return parts[0].(tree)
	}
	return tree{"allOf": parts}
}

func (p *parser) term() tree {
	t := p.atom()
	for strings.HasPrefix(p.token, "+") {
		keyword := p.next()[1:]
		t[keyword] = p.atom()["const"]
	}
	return t
}

func (p *parser) atom() tree {
	token := p.next()
	switch token {
	case "any":
		return tree{}
	case "string", "integer", "number", "boolean", "null", "object":
		return tree{"type": token}
	case "[]":
		return tree{"type": "array", "items": p.atom()}
	case "{":
		return p.object()
	case "(":
		t := p.union()
		p.expect(")")
		return t
	}
	switch {
	case strings.HasPrefix(token, `"`):
		return tree{"type": "string", "const": strings.Trim(token, `"`)}
	case strings.Trim(token, "-0123456789") == "":
		return tree{"type": "integer", "const": json.Number(token)}
	case p.defines(token):
		return tree{"$ref": "#/$defs/" + token}
	}
	return p.parse(token)
}

func (p *parser) object() tree {
	t := tree{"type": "object"}
	members, required := tree{}, []any{}
	set := func(name string, member any, needed bool) {
		members[name] = member
		required = slices.DeleteFunc(required, func(r any) bool { return r == name })
		if needed {
			required = append(required, name)
		}
	}
	for more := p.token != "}"; more; more = p.accept(",") {
		keep, name := p.marked(), p.next()
		if base, ok := strings.CutPrefix(name, "..."); ok {
			if keep {
				from := p.parse(base)
				needed, _ := from["required"].([]any)
				for name, member := range child(from, "properties") {
					set(name, member, slices.Contains(needed, any(name)))
				}
			}
			continue
		}
		optional := p.accept("?")
		p.expect(":")
		switch member := p.union(); {
		case !keep:
		case name == "*":
			t["additionalProperties"] = member
		default:
			set(name, member, !optional)
		}
	}
	p.expect("}")
	if len(members) > 0 {
		t["properties"] = members
	}
	if len(required) > 0 {
		slices.SortFunc(required, func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
		t["required"] = required
	}
	return t
}

// child follows member names down from t. It returns nil if one is missing.
func child(t tree, names ...string) tree {
	for _, name := range names {
		t, _ = t[name].(tree)
	}
	return t
}
