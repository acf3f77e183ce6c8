package peer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// finish applies a step's edits and encoding to a message. Where an edit names
// its place by number, the step is given the path that the number came to.
func (s *session) finish(v *jsontree.Value, step *testcase.Step) frame {
	f := frame{}
	if len(step.Options) > 0 {
		step.Options = slices.Clone(step.Options)
	}
	for i := range step.Options {
		f = f.with(s.edit(v, &step.Options[i], step.Method))
	}
	style := jsontree.Style{Escaped: step.Is(testcase.Encoding, "escapes"), Reversed: step.Is(testcase.Encoding, "reversed")}
	if step.Is(testcase.Encoding, "spaces") {
		style.Gap = " \t"
	}
	if step.Is(testcase.SSE, "multiline") {
		style.Gap = "\n"
	}
	f.text, f.step = v.Format(style), *step
	if step.Is(testcase.Encoding, "leading") {
		f.text = " " + f.text
	}
	if step.Is(testcase.Encoding, "trailing") {
		f.text += " "
	}
	return f
}

// edit makes one change. It returns a flaw that the schema might not see.
func (s *session) edit(v *jsontree.Value, o *testcase.Option, method string) transcript.Flaw {
	switch o.Key {
	case testcase.Set:
		path, text, _ := strings.Cut(o.Value, "=")
		if place, ok := locate(v, path, true); ok {
			value := jsontree.MustParse(text)
			s.expand(value, method)
			place.Replace(value)
		}
	case testcase.Grow:
		g, _ := testcase.ParseGrowth(o.Value)
		if place, ok := locate(v, g.Path, true); ok {
			o.Value = g.Shape + ":" + strconv.Itoa(g.Size) + ":" + place.Path
			place.Replace(grown(g, place.Value()))
			if g.Shape == "deep" { // JSON lets a parser set any limit on depth
				return transcript.Oversize
			}
		}
	case testcase.Inject:
		text, path := testcase.ParseInjection(o.Value)
		if place, ok := locate(v, path, false); ok {
			inject(place.Value(), text)
		}
	case testcase.Drop, testcase.Nullify, testcase.Retype, testcase.Twice, testcase.Recase:
		if place, ok := locate(v, o.Value, false); ok {
			o.Value = place.Path
			return damage(o.Key, place)
		}
	}
	return transcript.Intact
}

// locate resolves a path in a message. "*" is its params, result or error, and "#N" the Nth place in that.
func locate(v *jsontree.Value, path string, create bool) (jsontree.Place, bool) {
	body := "params"
	if v.Get("method") == nil {
		if body = "result"; v.Get("result") == nil {
			body = "error"
		}
	}
	first, _, _ := strings.Cut(path, "/")
	switch {
	case first == "*":
		path = body + path[1:]
	case (first == "params" || first == "result") && first != path && first != body:
		return jsontree.Place{}, false
	case strings.HasPrefix(path, "#"):
		n, err := strconv.ParseUint(path[1:], 10, 31)
		if v.Get(body) == nil || err != nil || len(v.Get(body).Items) == 0 {
			return jsontree.Place{}, false
		}
		places := v.Get(body).Places()
		path = body + "/" + places[int(n)%len(places)].Path
	}
	return v.Find(path, create)
}

// inject puts text, as written, at the end of the last string in v. A name comes first, and so stays as it is.
func inject(v *jsontree.Value, text string) {
	var last *jsontree.Value
	var visit func(*jsontree.Value)
	visit = func(v *jsontree.Value) {
		if v.Is(jsontree.String) {
			last = v
		}
		for i, item := range v.Items {
			if v.Kind != jsontree.Object || v.Keys[i] != "_meta" {
				visit(item)
			}
		}
	}
	if visit(v); last != nil {
		*last = *jsontree.MustParse(strings.TrimSuffix(last.Text, `"`) + text + `"`)
	}
}

func damage(how testcase.Key, place jsontree.Place) transcript.Flaw {
	parent, hidden := place.Parent, transcript.BadParams
	if !strings.Contains(place.Path, "/") {
		hidden = transcript.BadEnvelope
	}
	switch how {
	case testcase.Drop:
		place.Remove()
	case testcase.Nullify:
		place.Replace(jsontree.MustParse("null"))
	case testcase.Retype:
		other := map[jsontree.Kind]string{jsontree.String: "7", jsontree.Object: "[]", jsontree.Array: "{}"}[place.Value().Kind]
		if other == "" {
			other = `"7"`
		}
		place.Replace(jsontree.MustParse(other))
	case testcase.Twice:
		if parent.Kind == jsontree.Array {
			parent.Items = append(parent.Items, place.Value())
			break
		}
		parent.Add(parent.Keys[place.Index], place.Value())
		return hidden
	case testcase.Recase:
		if parent.Kind == jsontree.Object {
			parent.Keys[place.Index] = strings.ToUpper(parent.Keys[place.Index])
			return hidden
		}
	}
	return transcript.Intact
}

func grown(g testcase.Growth, old *jsontree.Value) *jsontree.Value {
	var text string
	switch g.Shape {
	case "long":
		// The old value stays at the front, so that long ids still differ.
		return jsontree.NewString(strings.Trim(old.Source(), `"{}[]`) + strings.Repeat("x", g.Size))
	case "deep":
		text = strings.Repeat("[", g.Size) + strings.Repeat("]", g.Size)
	default:
		item := "0"
		if items := old.List(); len(items) > 0 && len(items[0].String()) < 200 {
			item = items[0].String()
		}
		text = "[" + strings.Repeat(item+",", g.Size-1) + item + "]"
	}
	return &jsontree.Value{Kind: jsontree.Opaque, Text: text}
}
