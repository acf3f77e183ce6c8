package matrix

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase/shipped"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

const formatVersion = 1

// A Plan is what a matrix file asks for.
type Plan struct {
	Repeat  int
	Cases   []testcase.File
	Targets []process.Options
}

// Read reads a matrix file. Its paths and commands start from its own folder.
func Read(name string) (*Plan, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	lines, err := textfile.Lines(name, data)
	if err != nil {
		return nil, err
	}
	p := &Plan{Repeat: 3}
	for i := 0; i < len(lines); i++ {
		number, line := i+1, lines[i]
		for continues(line) && i+1 < len(lines) {
			i++
			line = strings.TrimSuffix(line, "\\") + lines[i]
		}
		words, err := split(line)
		if err == nil && len(words) > 0 {
			err = p.directive(filepath.Dir(name), strings.ToLower(words[0]), words[1:])
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	if len(p.Cases) == 0 || len(p.Targets) == 0 {
		return nil, fmt.Errorf("%s: want at least one line of cases, and one target", name)
	}
	for _, t := range p.Targets {
		if side := t.Side(); len(p.casesFor(side)) == 0 {
			return nil, fmt.Errorf("%s: none of the cases is for a %s, as %s is", name, side, t.Name)
		}
	}
	return p, nil
}

// continues reports whether a line goes on in the next. A comment does not, or it would swallow that one.
func continues(line string) bool {
	if !strings.HasSuffix(line, " \\") {
		return false
	}
	words, err := split(line)
	return err != nil || len(words) > 0 && words[len(words)-1] == "\\"
}

// split parts a line at spaces outside quotes. A backslash is no escape, so Windows paths stay as they are.
func split(line string) (words []string, err error) {
	var word strings.Builder
	quote, started := rune(0), false
	for _, r := range line + " " {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '#' && !started:
			return words, nil
		case r == '"' || r == '\'':
			quote, started = r, true
		case strings.ContainsRune("“”‘’", r):
			return nil, fmt.Errorf("%c is no quote: use ' or \"", r)
		case !unicode.IsSpace(r):
			word.WriteRune(r)
			started = true
		case started:
			words, started = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("%c is not closed", quote)
	}
	return words, nil
}

func (p *Plan) directive(dir, name string, words []string) (err error) {
	switch {
	case !slices.Contains([]string{"format", "repeat", "cases", "target"}, name):
		return errors.New("want format, repeat, cases or target at the start of a line")
	case len(words) == 0:
		return fmt.Errorf("%s needs a value", name)
	case name == "format":
		return textfile.CheckFormat(strings.Join(words, " "), formatVersion)
	case name == "repeat":
		if p.Repeat, err = strconv.Atoi(strings.Join(words, " ")); err != nil || p.Repeat < 1 {
			return errors.New("repeat wants a whole number above zero")
		}
	case name == "target":
		return p.addTarget(dir, words[0], words[1:])
	default:
		for _, word := range words {
			err = errors.Join(err, p.addCases(dir, word))
		}
	}
	return err
}

func caseName(f testcase.File) string {
	return strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path))
}

// addCases takes a file, a folder, or a pattern for the names of shipped cases.
func (p *Plan) addCases(dir, word string) error {
	name := word
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	files, err := testcase.ReadPath(name)
	if errors.Is(err, os.ErrNotExist) || strings.Contains(word, "*") {
		files, err = shipped.Named()
		files = slices.DeleteFunc(files, func(f testcase.File) bool {
			matches, _ := path.Match(strings.ToLower(word), caseName(f))
			return !matches
		})
	}
	if err == nil && len(files) == 0 {
		return fmt.Errorf("%s is no case file, no folder of cases and no name of a shipped case", word)
	}
	for _, f := range files {
		if !slices.ContainsFunc(p.Cases, func(other testcase.File) bool { return other.Path == f.Path }) {
			p.Cases = append(p.Cases, f)
		}
	}
	return err
}

func (p *Plan) addTarget(dir, name string, words []string) error {
	if strings.HasPrefix(name, "-") {
		return errors.New("a target's name comes before its flags")
	}
	var flags process.Flags
	set := pflag.NewFlagSet(name, pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	flags.Add(set)
	tools := set.StringSlice("tools", nil, "")
	if err := set.Parse(words); err != nil {
		return err
	}
	if set.NArg() > 0 && set.ArgsLenAtDash() != 0 {
		return errors.New("a target's command goes after --")
	}
	t, err := flags.Target(dir, set.Args())
	t.Name, t.Tools = name, *tools
	p.Targets = append(p.Targets, t)
	return err
}

func (p *Plan) casesFor(side schema.Side) []testcase.File {
	return slices.DeleteFunc(slices.Clone(p.Cases), func(f testcase.File) bool { return f.Target != side })
}
