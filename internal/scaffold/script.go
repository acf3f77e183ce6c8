package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/config"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// A script is a project whose server runs as a command: one for Node or for Python.
type script struct {
	dir, language string
	// entries are the commands that may start its server, the likeliest first.
	entries []entry
	env     []string
	usage   usage
	// setUp holds the commands that install and build it, and unready says that it still needs them.
	setUp   []string
	unready bool
}

type entry struct {
	command []string
	// origin says where it was found.
	origin string
}

// findScript returns nil if dir has no Node or Python server.
func findScript(dir string) (*script, error) {
	sources := readSources(dir)
	s, err := findNode(dir, sources)
	if s == nil && err == nil {
		s, err = findPython(dir, sources)
	}
	return s, err
}

// A sourceFile has a path from the project's folder, with slashes.
type sourceFile struct{ path, text string }

var (
	sourceName = regexp.MustCompile(`\.([cm]?[jt]s|py)$`)
	notShipped = regexp.MustCompile(`^(\..+|node_modules|site-packages|__pycache__|__tests__|tests?|testdata|coverage|mcpfuzz-out|` +
		`test_.*\.py|.*_test\.py|conftest\.py|.*\.(test|spec|d|config)\.\w+)$`)
)

// readSources returns the project's own source, the shallowest first.
func readSources(dir string) (sources []sourceFile) {
	const mostFiles, mostBytes = 3000, 4 << 20
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case len(sources) == mostFiles:
			return fs.SkipAll
		case err != nil || path == dir: // what cannot be read tells nothing
		case entry.IsDir() && (notShipped.MatchString(entry.Name()) || exists(path, "pyvenv.cfg") || exists(path, ".git")):
			return fs.SkipDir
		case entry.Type().IsRegular() && sourceName.MatchString(path) && !notShipped.MatchString(entry.Name()):
			if info, err := entry.Info(); err == nil && info.Size() < mostBytes {
				text, _ := readText(path)
				sources = append(sources, sourceFile{relative(dir, path), text})
			}
		}
		return nil
	})
	slices.SortStableFunc(sources, func(a, b sourceFile) int {
		return cmp.Compare(strings.Count(a.path, "/"), strings.Count(b.path, "/"))
	})
	return sources
}

func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	lines, err := textfile.Lines(path, data)
	return strings.Join(lines, "\n"), err
}

// How a script's source shows its usage.
var (
	scriptTransports = map[profile.Transport]*regexp.Regexp{
		profile.Stdio: regexp.MustCompile(`StdioServerTransport|serveStdio|stdio_server|run_stdio|["']stdio["']|\.run(_async)?\(\)`),
		profile.HTTP: regexp.MustCompile(`StreamableHTTPServerTransport|createMcpHandler|StreamableHTTPSessionManager|http_app\(|` +
			`["']streamable-http["']|(transport\w*\s*[=:]\s*|run\()["']http`),
		profile.SSE: regexp.MustCompile(`SSEServerTransport|SseServerTransport|sse_app\(|["']sse["']`),
	}
	scriptWord = regexp.MustCompile("[\"'`]([\\w/.:-]{2,40})[\"'`]")
	scriptFlag = regexp.MustCompile(`["'](?:-\w, )?--([a-z][\w-]+)( [<\[]|["'][^\n]*(?:store_true|is_flag))?`)
	scriptEnv  = regexp.MustCompile(`(?:process\.env(?:\.|\[["'])|(?:getenv\(|environ\.get\(|environ\[)["'])([A-Z]\w+)`)
	scriptPort = regexp.MustCompile(`(?i)(?:\.listen\(|\bport\s*[=:]\s*)(\d{4,5})\b`)
	portFirst  = regexp.MustCompile(`(?i)(\.listen\(|\bport\b).*(process\.argv\[2\]|sys\.argv\[1\])`)
)

func scriptUsage(sources []sourceFile, extension *regexp.Regexp) (u usage) {
	var all strings.Builder
	for _, source := range sources {
		if extension.MatchString(source.path) {
			all.WriteString(source.text + "\n")
		}
	}
	text := all.String()
	u.transports = slices.DeleteFunc(slices.Clone(allTransports), func(t profile.Transport) bool {
		return !scriptTransports[t].MatchString(text)
	})
	each := func(pattern *regexp.Regexp) (found []string) {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		return found
	}
	u.words, u.env, u.takesPort = each(scriptWord), each(scriptEnv), portFirst.MatchString(text)
	for _, match := range scriptFlag.FindAllStringSubmatch(text, -1) {
		named := match[1] == "stdio" || match[1] == "http" || match[1] == "sse"
		u.flags = append(u.flags, flagUse{name: match[1], isSwitch: len(match[2]) > 2 || match[2] == "" && named})
	}
	if ports := each(scriptPort); len(ports) > 0 {
		u.port = ports[0]
	}
	return u
}

// scriptPatience allows for an interpreter that compiles all it imports.
const scriptPatience = 40 * time.Second

// initialize writes mcpfuzz.toml.
func (s *script) initialize(ctx context.Context, opts Options) (result Result, err error) {
	if opts.forLibFuzzer() {
		return Result{}, fmt.Errorf("--oss-fuzz and --clusterfuzzlite are for Go, and %s is a %s project", s.dir, s.language)
	}
	result = Result{SDK: s.language, Side: "server", File: filepath.Join(s.dir, config.Name), Root: s.dir}
	c := &change{module: &module{dir: s.dir, root: s.dir}, files: map[string][]byte{}}
	if _, err := os.Lstat(result.File); err == nil && !opts.Workflow {
		return Result{}, existsError(result.File)
	} else if result.Kept = err == nil; !result.Kept {
		c.files[result.File] = s.settle(ctx, &result)
	}
	if opts.Workflow {
		if err := c.addWorkflow(&result, workflow{Language: s.language, SetUp: s.setUp}); err != nil {
			return Result{}, err
		}
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	result.Changed, err = c.commit(result.File)
	return result, err
}

var missesPackage = regexp.MustCompile(`ModuleNotFoundError|MODULE_NOT_FOUND|Cannot find (module|package)|executable file not found`)

// settle finds the command that works, fills in the result, and returns the text of the file.
func (s *script) settle(ctx context.Context, result *Result) []byte {
	chosen, a := s.start(ctx)
	t := a.trial(targetName, s.usage, "command and env in "+config.Name, "scratch-from")
	if a.err != nil && (s.unready || missesPackage.MatchString(t.Problem)) {
		t.Advice = "Install and build the project first, which init does not do: " + strings.Join(s.setUp, " && ")
	}
	result.Origin, result.Trials, result.Notes = chosen.origin, []Trial{t}, a.notes
	places := slices.DeleteFunc(slices.Clone(s.usage.env), func(name string) bool { return name == "PATH" || !dataName.MatchString(name) })
	if len(places) > 0 {
		slices.Sort(places)
		result.Notes = append(result.Notes, fmt.Sprintf("It reads %s. If it keeps data there, set that in env to a path in %s "+
			"before you allow the tools that write.", strings.Join(slices.Compact(places), ", "), scratch.Mark))
	}
	others := slices.DeleteFunc(slices.Clone(s.usage.transports), func(t profile.Transport) bool { return t == a.transport })
	if len(others) > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("Its source mentions %s too. To fuzz that, add a target with a url.",
			titles(others)))
	}
	return s.toml(chosen, a)
}

// start returns the first entry that works, or else the likeliest.
func (s *script) start(ctx context.Context) (chosen entry, first attempt) {
	const mostEntries = 3
	transports := s.usage.transports
	if len(transports) == 0 {
		transports = allTransports[:1]
	}
	for _, e := range s.entries[:min(len(s.entries), mostEntries)] {
		for _, t := range transports {
			a := starter{command: e.command, env: s.env, dir: s.dir, usage: s.usage, patience: scriptPatience}.start(ctx, t)
			if a.err == nil {
				return e, a
			}
			if first.err == nil {
				chosen, first = e, a
			}
			if missesPackage.MatchString(a.err.Error()) || errors.Is(a.err, fs.ErrNotExist) {
				break
			}
		}
	}
	return chosen, first
}

const targetName = "server"

func (s *script) toml(e entry, a attempt) []byte {
	var command, env []string
	for _, word := range slices.Concat(e.command, a.Args) {
		command = append(command, tomlString(word))
	}
	for _, setting := range slices.Concat(s.env, a.Env) {
		name, value, _ := strings.Cut(setting, "=")
		env = append(env, name+" = "+tomlString(value))
	}
	var b strings.Builder
	fmt.Fprintf(&b, "# mcpfuzz check and mcpfuzz run read this file.\n\n[targets.%s]\n", targetName)
	if a.err != nil {
		b.WriteString("# TODO: this did not start when mcpfuzz init tried it.\n")
	}
	fmt.Fprintf(&b, "command = [%s]\n", strings.Join(command, ", "))
	if a.URL != "" {
		fmt.Fprintf(&b, "url = %s\n", tomlString(a.URL))
	}
	if len(env) > 0 {
		fmt.Fprintf(&b, "env = { %s }\n", strings.Join(env, ", "))
	}
	b.WriteString(`
# Each process works in a new folder, and not in your checkout. In command and env, {scratch} is that folder.
scratch = true
# scratch-from = "testdata/files" # start it as a copy of this one

# Only tools that are marked read-only are called. To allow others, whose real handlers will run:
# tools = ["*"]
`)
	return []byte(b.String())
}

// tomlString quotes printable text, for which Go's escapes are TOML's too.
func tomlString(s string) string { return fmt.Sprintf("%q", textsafe.Line(s)) }
