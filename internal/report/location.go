package report

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// A checkout finds a place for each finding in the user's source. Code scanning shows only the files that Git tracks.
type checkout struct {
	// root is the top of the Git checkout, or else the working directory.
	root string
}

func openCheckout() (checkout, error) {
	wd, err := os.Getwd()
	if err != nil {
		return checkout{}, err
	}
	for dir := wd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return checkout{dir}, nil
		}
	}
	return checkout{wd}, nil
}

// A place has a note if it is not where the fault was seen.
type place struct {
	path string
	line int
	note string
}

func (c checkout) location(f finding.Finding, fallback string) object {
	at := placeOf(f, fallback)
	o := object{"physicalLocation": object{
		"artifactLocation": object{"uri": c.uri(at.path)},
		"region":           object{"startLine": max(at.line, 1)},
	}}
	if at.note != "" {
		o["message"] = sarifMessage(at.note)
	}
	return o
}

var projectFiles = []string{"mcpfuzz.toml", "package.json", "pyproject.toml", "requirements.txt", "go.mod", "Cargo.toml", "README.md"}

// placeOf prefers a frame of the stack, then the definition of the handler or fuzz function, and then a file of the project.
func placeOf(f finding.Finding, fallback string) place {
	own := slices.DeleteFunc(slices.Clone(f.Stack), func(frame finding.Frame) bool { return frame.Library || frame.File == "" })
	for _, frame := range own {
		if isTracked(frame.File) { // compiled TypeScript is not
			return place{path: frame.File, line: frame.Line}
		}
	}
	if at, ok := handlerOf(f); ok {
		return at
	}
	if name := f.Target[strings.LastIndex(f.Target, ".")+1:]; strings.HasPrefix(name, "Fuzz") {
		if at, ok := definition(name, true); ok {
			at.note = "The fuzz function. The fault has no known line."
			return at
		}
	}
	if i := slices.IndexFunc(projectFiles, isTracked); i >= 0 {
		return place{path: projectFiles[i], note: "The project. The fault has no known line in a tracked file."}
	}
	if len(own) > 0 {
		return place{path: own[0].File, line: own[0].Line}
	}
	return place{path: fallback}
}

// handlerOf returns where the tool, prompt or resource that a finding's key names is defined.
func handlerOf(f finding.Finding) (place, bool) {
	for word := range strings.FieldsSeq(string(f.Key)) {
		if kind, name, _ := strings.Cut(word, ":"); kind == "tool" || kind == "prompt" || kind == "resource" {
			if at, ok := definition(name, false); ok {
				at.note = "The " + kind + " seems to be defined here."
				return at, true
			}
		}
	}
	return place{}, false
}

func isTracked(path string) bool {
	return exec.Command("git", "--literal-pathspecs", "ls-files", "--error-unmatch", "--", path).Run() == nil
}

var (
	sourceFiles = strings.Fields("*.go *.py *.js *.mjs *.cjs *.ts *.mts *.cts *.rs *.java *.kt *.cs *.rb *.php *.swift")
	testFile    = regexp.MustCompile(`(^|[/_.-])(tests?|spec|testdata)[/_.-]`)
	otherCode   = regexp.MustCompile(`(^|/)(vendor|node_modules|dist)/`)
	// A comment or a branch mentions a name, and defines nothing.
	mention = regexp.MustCompile(`^\s*(//|#|\*|case |if |elif )`)
)

// definition returns the first line, below the working directory, that has name as a string or defines a function of that name.
func definition(name string, inTests bool) (place, bool) {
	if name == "" {
		return place{}, false
	}
	quoted := regexp.QuoteMeta(name)
	defines := regexp.MustCompile("[\"'`]" + quoted + "[\"'`]|\\b(def|fn|func) " + quoted + `\(`)
	grep := []string{"grep", "--null", "--line-number", "--no-column", "--no-full-name", "--no-color", "-I", "-F", "-e", name, "--"}
	found, _ := exec.Command("git", append(grep, sourceFiles...)...).Output() // without Git there are no lines
	for row := range strings.Lines(string(found)) {
		path, rest, _ := strings.Cut(row, "\x00")
		number, text, _ := strings.Cut(rest, "\x00")
		if testFile.MatchString(path) == inTests && !otherCode.MatchString(path) && defines.MatchString(text) && !mention.MatchString(text) {
			line, _ := strconv.Atoi(number)
			return place{path: path, line: line}, true
		}
	}
	return place{}, false
}

// uri is relative for a file below the root, which lets code scanning show the line.
func (c checkout) uri(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if rel, err := filepath.Rel(c.root, path); err == nil && filepath.IsLocal(rel) {
		return (&url.URL{Path: filepath.ToSlash(rel)}).String()
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}
