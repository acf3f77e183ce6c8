// Package jsontree holds JSON as it was written, so that it can be read and
// damaged precisely: member order, duplicates and number spelling all survive.
package jsontree

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A Kind is a JSON type.
type Kind uint8

const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
	// Opaque is JSON kept as text only, such as nesting beyond MaxDepth.
	Opaque
)

// A Value is one JSON value. The methods that only read accept nil.
type Value struct {
	Kind Kind
	// Text is the value as written. For a list or object it is set by Parse
	// only, and does not follow edits.
	Text  string
	str   string
	Keys  []string // of an object, one for each of Items
	Items []*Value
}

// NewString returns s as a JSON string.
func NewString(s string) *Value { return &Value{Kind: String, Text: Quote(s), str: s} }

// Is reports whether v is present and of the given kind.
func (v *Value) Is(k Kind) bool { return v != nil && v.Kind == k }

// Str returns the content of a string, and "" for anything else.
func (v *Value) Str() string {
	if v == nil {
		return ""
	}
	return v.str
}

// Source returns v as it was written, and "" for nil.
func (v *Value) Source() string {
	if v == nil {
		return ""
	}
	return v.Text
}

// List returns the items of a list, and nothing for anything else.
func (v *Value) List() []*Value {
	if !v.Is(Array) {
		return nil
	}
	return v.Items
}

// Members yields the members of an object in order.
func (v *Value) Members() iter.Seq2[string, *Value] {
	return func(yield func(string, *Value) bool) {
		for i := 0; v != nil && i < len(v.Keys); i++ {
			if !yield(v.Keys[i], v.Items[i]) {
				return
			}
		}
	}
}

// Get follows member names, and returns nil if one is missing.
func (v *Value) Get(names ...string) *Value {
	for _, name := range names {
		if v == nil {
			return nil
		}
		i := slices.Index(v.Keys, name)
		if i < 0 {
			return nil
		}
		v = v.Items[i]
	}
	return v
}

// Add appends a member, even if the name is taken.
func (v *Value) Add(name string, member *Value) {
	v.Keys, v.Items = append(v.Keys, name), append(v.Items, member)
}

// Set replaces or adds a member of an object.
func (v *Value) Set(name string, member *Value) {
	if i := slices.Index(v.Keys, name); i >= 0 {
		v.Items[i] = member
	} else if v.Kind == Object {
		v.Add(name, member)
	}
}

// Default adds a member to an object that lacks it, and returns the member.
func (v *Value) Default(name, text string) *Value {
	if v.Is(Object) && v.Get(name) == nil {
		v.Add(name, MustParse(text))
	}
	return v.Get(name)
}

// Delete removes a member, if it is there.
func (v *Value) Delete(name string) {
	if i := slices.Index(v.Keys, name); i >= 0 {
		Place{Parent: v, Index: i}.Remove()
	}
}

// Walk calls visit for v and everything in it.
func (v *Value) Walk(visit func(*Value)) {
	if v == nil {
		return
	}
	visit(v)
	for _, item := range v.Items {
		item.Walk(visit)
	}
}

// String returns v as compact JSON.
func (v *Value) String() string { return v.Format(Style{}) }

// A Style is a way to write JSON that leaves its meaning alone.
type Style struct {
	Gap      string // whitespace between tokens
	Escaped  bool   // every character of a string as \uXXXX
	Reversed bool   // members in the opposite order
}

// Format writes v in a style.
func (v *Value) Format(style Style) string {
	if v == nil {
		return ""
	}
	var b strings.Builder
	v.write(&b, style)
	return b.String()
}

func (v *Value) write(b *strings.Builder, style Style) {
	if v.Kind == String && style.Escaped {
		writeString(b, v.str, true)
		return
	}
	if v.Kind != Array && v.Kind != Object {
		b.WriteString(v.Text)
		return
	}
	brackets := "[]"
	if v.Kind == Object {
		brackets = "{}"
	}
	b.WriteByte(brackets[0])
	for i := range v.Items {
		if i > 0 {
			b.WriteByte(',')
		}
		b.WriteString(style.Gap)
		if v.Kind == Object {
			if style.Reversed {
				i = len(v.Items) - 1 - i
			}
			writeString(b, v.Keys[i], style.Escaped)
			b.WriteByte(':')
			b.WriteString(style.Gap)
		}
		v.Items[i].write(b, style)
	}
	b.WriteByte(brackets[1])
}

// Quote returns s as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func Quote(s string) string {
	var b strings.Builder
	writeString(&b, s, false)
	return b.String()
}

func writeString(b *strings.Builder, s string, escapeAll bool) {
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case escapeAll && r > 0xffff:
			fmt.Fprintf(b, `\u%04x\u%04x`, 0xd800+(r-0x10000)>>10, 0xdc00+r&0x3ff)
		case escapeAll || r < ' ':
			fmt.Fprintf(b, `\u%04x`, r)
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteByte(byte(r))
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
}
