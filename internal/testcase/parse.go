package testcase

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// maxOptions bounds the options of one step.
const maxOptions = 15

// The most that a file may ask for with its tries and times settings.
const (
	MaxTries = 1000
	MaxTimes = 1_000_000
)

var ruleID = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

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
	if p.format == 1 {
		migrateFormat1(&p.c)
	}
	return &p.c, nil
}

type caseParser struct {
	c       Case
	format  int
	section string
	comment []string
	// seen holds the settings of the current section.
	seen map[string]bool
}

func (p *caseParser) line(line string) error {
	text := strings.Trim(line, " \t")
	name, value := cutWord(text)
	if name = strings.ToLower(name); name != "settings" {
		value = strings.ToLower(value)
	}
	switch {
	case isMarker(text):
		return p.startSection(strings.ToLower(strings.TrimSpace(text[3 : len(text)-3])))
	case p.section == "":
		p.comment = append(p.comment, line)
		return nil
	case text == "" || text[0] == '#':
		return nil
	case p.section == "case":
		return p.setting(name, value, p.caseSetting)
	case p.section == "before" && (name == "times" || name == "revision"):
		return p.setting(name, value, p.beforeSetting)
	}
	steps := &p.c.Steps
	if p.section == "before" {
		steps = &p.earlier().Steps
	}
	step, err := parseStep(text, p.c.Target)
	if *steps = append(*steps, step); err == nil && step.needsFormat3() {
		return p.checkFormat()
	}
	return err
}

func (p *caseParser) earlier() *Earlier { return &p.c.Before[len(p.c.Before)-1] }

var nextSections = map[string][]string{"": {"case"}, "case": {"before", "steps"}, "before": {"before", "steps"}}

func (p *caseParser) startSection(name string) error {
	if !slices.Contains(nextSections[p.section], name) {
		return fmt.Errorf(`unexpected section %q: a case has "-- case --", then any "-- before --", then "-- steps --"`, name)
	}
	for _, setting := range []string{"format", "target", "revision"} {
		if p.section == "case" && !p.seen[setting] {
			return fmt.Errorf("the case section lacks its %q line", setting)
		}
	}
	if name == "before" {
		p.c.Before = append(p.c.Before, Earlier{Times: 1, Revision: p.c.Revision})
	}
	p.section = name
	clear(p.seen)
	return p.checkFormat()
}

// checkFormat refuses a file that goes beyond the format that it claims, which an older release would misreport.
func (p *caseParser) checkFormat() error {
	if needed := p.c.format(); p.format != 0 && p.format < needed {
		return fmt.Errorf(`this is part of format %d: write "format %d" in the case section`, needed, needed)
	}
	return nil
}

func (p *caseParser) setting(name, value string, set func(name, value string) error) error {
	if p.seen[name] {
		return fmt.Errorf("%q is set twice", name)
	}
	p.seen[name] = true
	if err := set(name, value); err != nil {
		return err
	}
	return p.checkFormat()
}

func (p *caseParser) caseSetting(name, value string) (err error) {
	switch name {
	case "format":
		p.format, _ = strconv.Atoi(value) // CheckFormat has the message
		err = textfile.CheckFormat(value, Format)
	case "target":
		if p.c.Target = schema.Server; value == "client" {
			p.c.Target = schema.Client
		} else if value != "server" {
			err = fmt.Errorf("unknown target %q: want server or client", value)
		}
	case "revision":
		p.c.Revision, err = parseRevision(value)
	case "settings":
		p.c.Settings, err = parseSettings(value)
	case "finds":
		if p.c.Finds = value; !ruleID.MatchString(value) {
			err = fmt.Errorf("bad finds %q: want the id of one rule, such as request-answered", value)
		}
	case "tries":
		p.c.Tries, err = parseCount(name, value, MaxTries)
	default:
		err = fmt.Errorf("unknown setting %q: want format, target, revision, settings, finds or tries", name)
	}
	return err
}

func (p *caseParser) beforeSetting(name, value string) (err error) {
	switch earlier := p.earlier(); {
	case len(earlier.Steps) > 0:
		err = fmt.Errorf("%q goes before the steps of its section", name)
	case name == "times":
		earlier.Times, err = parseCount(name, value, MaxTimes)
	default:
		earlier.Revision, err = parseRevision(value)
	}
	return err
}

func parseRevision(value string) (schema.Revision, error) {
	if !slices.Contains(schema.Revisions(), schema.Revision(value)) {
		return "", fmt.Errorf("unknown revision %q: want one of %v", value, schema.Revisions())
	}
	return schema.Revision(value), nil
}

func parseCount(name, value string, most int) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("bad %s %q: want a whole number from 1 to %d", name, value, most)
	}
	return n, nil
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
	s.Verb = Verb(i)
	expects := s.Verb == Expect && target == schema.Server // which no table has, since only a person knows what to expect
	if !expects && !slices.Contains(tables()[sideIndex(target)].verbs, s.Verb) {
		return s, fmt.Errorf("%s does not apply when the target is a %s", s.Verb, target)
	}
	if s.Verb.hasMethod() {
		word, rest = cutWord(rest)
		if s.Method, err = url.PathUnescape(word); !expects && (err != nil || s.Method == "") {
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
	if err == nil && expects {
		s.Method = strings.ToLower(s.Method)
		err = checkExpectation(s)
	}
	return s, err
}

func startsPayload(s string) bool {
	form, _, _ := strings.Cut(s, ":")
	return s[0] == '{' || s[0] == '"' || slices.Index(formNames, strings.ToLower(form)) > 0
}

func parseOption(word string, verb Verb, target schema.Side) (Option, error) {
	key, escaped, hasValue := strings.Cut(word, "=")
	spec := specOf[Key(strings.ToLower(key))]
	if spec == nil {
		return Option{}, fmt.Errorf("unknown option %q (a space in a value is written %%20)", key)
	}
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
