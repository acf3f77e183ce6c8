package script

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/jsontree"
	"github.com/mcpfuzz/mcpfuzz/internal/textfile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// maxOptions bounds the options of one step.
const maxOptions = 15

// ReadFile reads a text case.
func ReadFile(path string) (*Case, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads the text form. Errors start with name and the line. It reads the
// txtar markers itself, since package txtar keeps no line numbers.
func Parse(name string, data []byte) (*Case, error) {
	lines, err := textfile.Lines(name, data)
	if err != nil {
		return nil, err
	}
	p := caseParser{seen: map[string]bool{}}
	for i, line := range lines {
		if err := p.line(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	if p.section != "steps" {
		return nil, fmt.Errorf(`%s:%d: not a whole case: want the sections "-- case --" and "-- steps --"`, name, max(len(lines), 1))
	}
	p.c.Comment = strings.TrimSpace(strings.Join(p.comment, "\n"))
	return &p.c, nil
}

type caseParser struct {
	c       Case
	section string
	comment []string
	seen    map[string]bool
}

func (p *caseParser) line(line string) error {
	text := strings.Trim(line, " \t")
	switch {
	case isMarker(text):
		return p.startSection(strings.ToLower(strings.TrimSpace(text[3 : len(text)-3])))
	case p.section == "":
		p.comment = append(p.comment, line)
	case text == "" || text[0] == '#':
	case p.section == "case":
		return p.setting(cutWord(strings.ToLower(text)))
	default:
		step, err := parseStep(text, p.c.Target)
		p.c.Steps = append(p.c.Steps, step)
		return err
	}
	return nil
}

func (p *caseParser) startSection(name string) error {
	if want := map[string]string{"": "case", "case": "steps"}[p.section]; name != want || want == "" {
		return fmt.Errorf(`unexpected section %q: a case has "-- case --", then "-- steps --"`, name)
	}
	for _, setting := range []string{"format", "target", "revision"} {
		if name == "steps" && !p.seen[setting] {
			return fmt.Errorf("the case section lacks its %q line", setting)
		}
	}
	p.section = name
	return nil
}

func (p *caseParser) setting(name, value string) error {
	if p.seen[name] {
		return fmt.Errorf("%q is set twice", name)
	}
	p.seen[name] = true
	switch name {
	case "format":
		return textfile.CheckFormat(value, Format)
	case "target":
		if p.c.Target = schema.Server; value == "client" {
			p.c.Target = schema.Client
		} else if value != "server" {
			return fmt.Errorf("unknown target %q: want server or client", value)
		}
	case "revision":
		if p.c.Revision = schema.Revision(value); !slices.Contains(schema.Revisions(), p.c.Revision) {
			return fmt.Errorf("unknown revision %q: want one of %v", value, schema.Revisions())
		}
	default:
		return fmt.Errorf("unknown setting %q: want format, target or revision", name)
	}
	return nil
}

func cutWord(s string) (word, rest string) {
	i := strings.IndexAny(s, " \t")
	if i < 0 {
		return s, ""
	}
	return s[:i], strings.TrimLeft(s[i:], " \t")
}

func parseStep(line string, target schema.Side) (s Step, err error) {
	word, rest := cutWord(line)
	i := slices.Index(verbNames, strings.ToLower(word))
	if i < 0 {
		return s, fmt.Errorf("unknown step %q: want one of %s", word, strings.Join(verbNames, ", "))
	}
	if s.Verb = Verb(i); !slices.Contains(tables()[sideIndex(target)].verbs, s.Verb) {
		return s, fmt.Errorf("%s does not apply when the target is a %s", s.Verb, target)
	}
	if s.Verb.hasMethod() {
		word, rest = cutWord(rest)
		if s.Method, err = url.PathUnescape(word); err != nil || s.Method == "" {
			return s, fmt.Errorf("%s needs a method, such as tools/call", s.Verb)
		}
	}
	for rest != "" && !startsPayload(rest) {
		word, rest = cutWord(rest)
		o, err := parseOption(word, s.Verb, target)
		if err != nil {
			return s, err
		}
		s.Options = append(s.Options, o)
	}
	if len(s.Options) > maxOptions {
		return s, fmt.Errorf("a step has at most %d options", maxOptions)
	}
	if s.Form, s.Data, err = parsePayload(rest); err == nil && !s.Verb.allows(s.Form) {
		err = fmt.Errorf("%s cannot take this payload: raw needs a quoted string, and send, reply, call and handshake take a JSON object", s.Verb)
	}
	return s, err
}

func startsPayload(s string) bool {
	form, _, _ := strings.Cut(s, ":")
	return s[0] == '{' || s[0] == '"' || slices.Index(formNames, strings.ToLower(form)) > 0
}

func parseOption(word string, verb Verb, target schema.Side) (Option, error) {
	key, escaped, hasValue := strings.Cut(word, "=")
	i := slices.IndexFunc(optionSpecs, func(spec optionSpec) bool { return strings.EqualFold(string(spec.key), key) })
	if i < 0 {
		return Option{}, fmt.Errorf("unknown option %q (a space in a value is written %%20)", key)
	}
	spec := &optionSpecs[i]
	if !spec.appliesTo(verb, target) {
		return Option{}, fmt.Errorf("%s does not apply to %s when the target is a %s", spec.key, verb, target)
	}
	if spec.draw == nil {
		if hasValue {
			return Option{}, fmt.Errorf("%s takes no value", spec.key)
		}
		return Option{Key: spec.key}, nil
	}
	value, err := url.PathUnescape(escaped)
	if err == nil {
		err = spec.check(value)
	}
	if err != nil {
		return Option{}, fmt.Errorf("%q: %w", word, err)
	}
	return Option{spec.key, value}, nil
}

func parsePayload(s string) (Form, string, error) {
	switch {
	case s == "":
		return Plain, "", nil
	case s[0] == '"':
		data, err := strconv.Unquote(s)
		if err != nil {
			return Bytes, "", errors.New("bad quoted string: use Go syntax, and put it last on the line")
		}
		return Bytes, data, nil
	case s[0] == '{':
		v, err := jsontree.Parse(s)
		if err != nil {
			return JSON, "", fmt.Errorf("the payload is %w; it must be last, and on one line", err)
		}
		if !Storable(v) {
			return JSON, "", fmt.Errorf("the payload nests deeper than %d: use grow=deep", jsontree.MaxDepth)
		}
		return JSON, v.String(), nil
	}
	name, digits, _ := strings.Cut(s, ":")
	data, err := hex.DecodeString(digits)
	if err != nil {
		return Valid, "", fmt.Errorf("%s: wants pairs of hex digits, last on the line", name)
	}
	return Form(slices.Index(formNames, strings.ToLower(name))), string(data), nil
}

// Storable reports whether a parsed value can be the JSON payload of a step.
func Storable(v *jsontree.Value) bool {
	ok := v.Is(jsontree.Object) && utf8.ValidString(v.Text)
	v.Walk(func(v *jsontree.Value) { ok = ok && v.Kind != jsontree.Opaque })
	return ok
}
