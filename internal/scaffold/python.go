package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/tomlfile"
)

var (
	pythonSource = regexp.MustCompile(`\.py$`)
	pythonSDK    = regexp.MustCompile(`(?m)^\s*(from|import)\s+(mcp|fastmcp)\b`)
	pythonMakes  = regexp.MustCompile(`\b(FastMCP|MCPServer|Server)(\[.*\])?(\.\w+)?\(`)
	pythonRuns   = regexp.MustCompile(`__name__\s*==\s*["']__main__|(?m)^[\w.]+\.run\(`)
)

// callFunction does what the launcher of an installed script does. Its first argument is the package, which mcpfuzz makes absolute.
const callFunction = "import os, sys; sys.path.insert(0, os.path.dirname(sys.argv.pop(1))); import %s as m; sys.exit(m.%s())"

// findPython returns nil if dir has no Python server.
func findPython(dir string, sources []sourceFile) (*script, error) {
	usesSDK := func(s sourceFile) bool { return pythonSource.MatchString(s.path) && pythonSDK.MatchString(s.text) }
	if !slices.ContainsFunc(sources, usesSDK) {
		return nil, nil
	}
	// Python would otherwise write __pycache__ into the checkout.
	s := &script{dir: dir, language: "Python", usage: scriptUsage(sources, pythonSource), env: []string{"PYTHONDONTWRITEBYTECODE=1"}}
	if s.usage.port == "" {
		s.usage.port = "8000" // the default of both SDKs
	}
	venv := findVenv(dir)
	s.setUp = pythonSetUp(dir, venv)
	python := venv.command("python")
	if _, err := exec.LookPath(python); venv.dir == "" && err != nil {
		python = "python3"
	}

	scripts, err := projectScripts(filepath.Join(dir, "pyproject.toml"))
	if err != nil {
		return nil, err
	}
	for _, v := range scripts {
		target, _ := v.Data.(string)
		module, function, _ := strings.Cut(target, ":")
		origin, top := "the script "+v.Key+" in pyproject.toml", strings.Split(module, ".")[0]
		if len(scripts) > 1 && !serverName.MatchString(v.Key) { // another command may do anything
			continue
		}
		if installed := venv.command(v.Key); venv.dir != "" && (exists(dir, installed) || exists(dir, installed+".exe")) {
			s.entries = append(s.entries, entry{[]string{installed}, origin})
		}
		for _, place := range []string{"src/" + top, top, "src/" + top + ".py", top + ".py"} {
			if function != "" && exists(dir, place) {
				code := fmt.Sprintf(callFunction, module, function)
				s.entries = append(s.entries, entry{[]string{python, "-c", code, "./" + place}, origin})
			}
		}
	}
	for _, source := range sources {
		if usesSDK(source) && pythonMakes.MatchString(source.text) {
			s.entries = append(s.entries, pythonEntries(dir, source, python, venv)...)
		}
	}
	if len(s.entries) == 0 {
		return nil, nil
	}
	return s, nil
}

// pythonEntries returns the ways to run a file that makes a server.
func pythonEntries(dir string, source sourceFile, python string, venv venv) (entries []entry) {
	folder, runs := path.Dir(source.path), pythonRuns.MatchString(source.text)
	top := strings.Split(source.path, "/")[0]
	if inPackage := folder != "." && exists(dir, top, "__init__.py"); inPackage && exists(dir, top, "__main__.py") {
		entries = append(entries, entry{[]string{python, "-m", top}, top + "/__main__.py"})
	} else if inPackage && runs {
		module := strings.ReplaceAll(strings.TrimSuffix(source.path, ".py"), "/", ".")
		entries = append(entries, entry{[]string{python, "-m", module}, source.path})
	}
	if runs {
		return append(entries, entry{[]string{python, source.path}, source.path})
	}
	if main := path.Join(folder, "main.py"); main != source.path && exists(dir, main) {
		entries = append(entries, entry{[]string{python, main}, main})
	}
	// A file that only defines the server is run by its SDK's command.
	runner := "mcp"
	if strings.Contains(source.text, "from fastmcp") || strings.Contains(source.text, "import fastmcp") {
		runner = "fastmcp"
	}
	return append(entries, entry{[]string{venv.command(runner), "run", source.path}, source.path})
}

// projectScripts returns the commands that a pyproject.toml installs.
func projectScripts(file string) (scripts []tomlfile.Value, err error) {
	top, err := tomlfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, keys := range [][]string{{"project", "scripts"}, {"tool", "poetry", "scripts"}} {
		members, _ := top.Table("") // what is no table has no scripts
		for _, key := range keys {
			if i := slices.IndexFunc(members, func(v tomlfile.Value) bool { return v.Key == key }); i >= 0 {
				members, _ = members[i].Table("")
			} else {
				members = nil
			}
		}
		scripts = append(scripts, members...)
	}
	return scripts, nil
}

// A venv is a virtual environment in the project. It is zero if there is none.
type venv struct{ dir, bin string }

func findVenv(dir string) venv {
	for _, name := range []string{".venv", "venv", "env"} {
		for _, bin := range []string{"bin", "Scripts"} {
			if exists(dir, name, "pyvenv.cfg") && exists(dir, name, bin) {
				return venv{name, bin}
			}
		}
	}
	return venv{}
}

// command returns the path of an installed program, or its bare name for the PATH.
func (v venv) command(name string) string { return path.Join(v.dir, v.bin, name) }

func pythonSetUp(dir string, v venv) (commands []string) {
	if exists(dir, "uv.lock") && v.dir == ".venv" {
		return []string{"pip install uv", "uv sync"}
	}
	if v.dir != "" {
		commands = []string{"python -m venv " + v.dir}
	}
	packages := "mcp fastmcp"
	if exists(dir, "requirements.txt") {
		packages = "-r requirements.txt"
	} else if exists(dir, "pyproject.toml") || exists(dir, "setup.py") {
		packages = "-e ."
	}
	return append(commands, v.command("pip")+" install "+packages)
}
