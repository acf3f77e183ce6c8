package tomlfile

import (
	"bytes"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A position is the line on which a value is first named, and the positions of what it holds.
type position struct {
	line     int
	members  map[string]*position
	elements []*position
}

// A locator finds positions with the library's parser, since its decoder gives them for errors only.
type locator struct {
	text []byte
	// line is the line of offset, which only moves forward.
	offset, line int
}

// locate takes a document that is known to be valid.
func locate(text []byte) *position {
	l, top := &locator{text: text, line: 1}, &position{line: 1}
	var parser unstable.Parser
	parser.Reset(text)
	for table := top; parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			l.noteValue(l.follow(table, node), node.Value())
		case unstable.Table:
			table = l.follow(top, node)
		case unstable.ArrayTable:
			list := l.follow(top, node)
			table = &position{line: l.line}
			list.elements = append(list.elements, table)
		}
	}
	return top
}

func (l *locator) advance(node *unstable.Node) int {
	if offset := int(node.Raw.Offset); offset > l.offset {
		l.offset, l.line = offset, l.line+bytes.Count(l.text[l.offset:offset], []byte("\n"))
	}
	return l.line
}

// follow returns the position that a node's dotted key leads to.
func (l *locator) follow(at *position, node *unstable.Node) *position {
	for parts := node.Key(); parts.Next(); {
		if n := len(at.elements); n > 0 { // a key goes on in the latest table of a list
			at = at.elements[n-1]
		}
		if at.members == nil {
			at.members = map[string]*position{}
		}
		name, line := string(parts.Node().Data), l.advance(parts.Node())
		if at.members[name] == nil {
			at.members[name] = &position{line: line}
		}
		at = at.members[name]
	}
	return at
}

func (l *locator) noteValue(at *position, value *unstable.Node) {
	for children := value.Children(); children.Next(); {
		switch child := children.Node(); value.Kind {
		case unstable.InlineTable:
			l.noteValue(l.follow(at, child), child.Value())
		case unstable.Array:
			element := &position{line: l.advance(child)}
			at.elements = append(at.elements, element)
			l.noteValue(element, child)
		}
	}
}
