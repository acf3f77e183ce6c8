package testcase

import (
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// JSON in a step is stored as tagged values, each ended by a zero, and not as
// text: whatever an engine does to these bytes, they decode to well-formed JSON.
const (
	tagEnd = iota
	tagString
	tagNumber
	tagObject
	tagArray
	tagTrue
	tagFalse
	tagNull
	tagCount
)

var constants = map[byte]string{tagTrue: "true", tagFalse: "false", tagNull: "null"}

func decodeContainer(d *Decisions, kind jsontree.Kind, depth int) *jsontree.Value {
	v := &jsontree.Value{Kind: kind}
	for tag := d.Byte() % tagCount; tag != tagEnd; tag = d.Byte() % tagCount {
		if kind == jsontree.Object {
			v.Keys = append(v.Keys, decodeString(d).Str())
		}
		v.Items = append(v.Items, decodeValue(d, tag, depth+1))
	}
	return v
}

func decodeValue(d *Decisions, tag byte, depth int) *jsontree.Value {
	switch {
	case tag == tagNumber:
		text := d.untilZero()
		if v, err := jsontree.Parse(text); err == nil && v.Kind == jsontree.Number {
			return v
		}
		return jsontree.MustParse(strconv.Itoa(int(int8((text + "\x00")[0]))))
	case tag == tagObject && depth < jsontree.MaxDepth:
		return decodeContainer(d, jsontree.Object, depth)
	case tag == tagArray && depth < jsontree.MaxDepth:
		return decodeContainer(d, jsontree.Array, depth)
	case tag >= tagTrue:
		return jsontree.MustParse(constants[tag])
	}
	return decodeString(d)
}

func decodeString(d *Decisions) *jsontree.Value {
	text := strings.ToValidUTF8(d.untilZero(), "\uFFFD")
	if v, err := jsontree.Parse(`"` + text + `"`); err == nil {
		return v
	}
	return jsontree.NewString(text)
}

func (d *Decisions) untilZero() string {
	var text []byte
	for b := d.Byte(); b != 0; b = d.Byte() {
		text = append(text, b)
	}
	return string(text)
}

func appendContainer(out []byte, v *jsontree.Value) []byte {
	appendString := func(quoted string) { out = append(append(out, quoted[1:len(quoted)-1]...), 0) }
	for i, item := range v.Items {
		out = append(out, tagOf(item))
		if v.Kind == jsontree.Object {
			appendString(jsontree.Quote(v.Keys[i]))
		}
		switch item.Kind {
		case jsontree.String:
			appendString(item.Text)
		case jsontree.Number:
			out = append(append(out, item.Text...), 0)
		case jsontree.Object, jsontree.Array:
			out = appendContainer(out, item)
		}
	}
	return append(out, tagEnd)
}

func tagOf(v *jsontree.Value) byte {
	switch v.Kind {
	case jsontree.String:
		return tagString
	case jsontree.Number:
		return tagNumber
	case jsontree.Object:
		return tagObject
	case jsontree.Array:
		return tagArray
	}
	for tag, text := range constants {
		if v.Text == text {
			return tag
		}
	}
	return tagNull
}
