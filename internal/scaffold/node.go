package scaffold

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	nodeSource = regexp.MustCompile(`\.[cm]?[jt]s$`)
	typeScript = regexp.MustCompile(`\.[cm]?ts$`)
	nodeSDK    = regexp.MustCompile(`["'](@modelcontextprotocol/(sdk|server)|fastmcp|mcp-framework)\b`)
	nodeServes = regexp.MustCompile(`new \w*ServerTransport\(|serveStdio\(|createMcpHandler\(|\.start\(\s*\{\s*transportType`)
	serverName = regexp.MustCompile(`(?i)mcp|serve`)
)

type packageJSON struct {
	Name, Main string
	// Bin is a path, or paths by the command's name.
	Bin     any
	Scripts map[string]string
}

// findNode returns nil if dir has no Node server.
func findNode(dir string, sources []sourceFile) (*script, error) {
	var pkg packageJSON
	file := filepath.Join(dir, "package.json")
	text, err := readText(file)
	if err == nil {
		err = decodeJSON(file, text, &pkg)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	usesSDK := func(s sourceFile) bool { return nodeSource.MatchString(s.path) && nodeSDK.MatchString(s.text) }
	if !nodeSDK.MatchString(text) && !slices.ContainsFunc(sources, usesSDK) && !strings.Contains(pkg.Name, "mcp") {
		return nil, nil
	}

	s := &script{dir: dir, language: "Node", usage: scriptUsage(sources, nodeSource), setUp: nodeSetUp(dir, pkg)}
	for _, e := range nodeEntries(pkg, sources) {
		main := e.command[0]
		command := append([]string{"node"}, e.command...)
		if typeScript.MatchString(main) && strings.Contains(text, `"tsx"`) {
			command[0] = "./node_modules/.bin/tsx"
		} else if exists(dir, main+".map") { // so that a stack names the source
			command = slices.Insert(command, 1, "--enable-source-maps")
		}
		// Until the project is built, its source must not stand in for what it ships.
		if len(s.entries) == 0 && !exists(dir, main) && pkg.Scripts["build"] != "" {
			s.entries, s.unready = []entry{{command, e.origin}}, true
			break
		}
		if exists(dir, main) && !slices.ContainsFunc(s.entries, func(other entry) bool { return slices.Equal(other.command, command) }) {
			s.entries = append(s.entries, entry{command, e.origin})
		}
	}
	if len(s.entries) == 0 {
		return nil, nil
	}
	return s, nil
}

func decodeJSON(file, text string, into any) error {
	err := json.Unmarshal([]byte(text), into)
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
		return fmt.Errorf("%s:%d: %w", file, 1+strings.Count(text[:syntax.Offset], "\n"), err)
	}
	return nil // a member of another type is one that names no command
}

// nodeEntries returns the files that may start the server, each with its arguments.
func nodeEntries(pkg packageJSON, sources []sourceFile) (entries []entry) {
	add := func(file any, origin string, args ...string) {
		if name, _ := file.(string); name != "" {
			entries = append(entries, entry{append([]string{path.Clean(name)}, args...), origin})
		}
	}
	add(pkg.Bin, "bin in package.json")
	bins, _ := pkg.Bin.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(bins)) {
		if len(bins) == 1 || serverName.MatchString(name) { // another command may do anything
			add(bins[name], "bin in package.json")
		}
	}
	for _, name := range []string{"start:stdio", "start", "serve"} {
		last := pkg.Scripts[name][strings.LastIndex(pkg.Scripts[name], "&")+1:]
		words := strings.Fields(last)
		if i := slices.IndexFunc(words, nodeSource.MatchString); i > 0 && !strings.ContainsAny(last, `|;<>$"'`) {
			add(words[i], "the script "+name+" in package.json", words[i+1:]...)
		}
	}
	// npm init writes this name, whether or not there is such a file.
	if pkg.Main != "index.js" || slices.ContainsFunc(sources, func(s sourceFile) bool { return s.path == pkg.Main }) {
		add(pkg.Main, "main in package.json")
	}
	for _, built := range []bool{true, false} {
		for _, s := range sources {
			if nodeSource.MatchString(s.path) && typeScript.MatchString(s.path) != built && nodeServes.MatchString(s.text) {
				add(s.path, s.path)
			}
		}
	}
	return entries
}

func nodeSetUp(dir string, pkg packageJSON) []string {
	manager, commands := "npm", []string{"npm install"}
	switch {
	case exists(dir, "package-lock.json"):
		commands = []string{"npm ci"}
	case exists(dir, "pnpm-lock.yaml"):
		manager, commands = "pnpm", []string{"corepack enable", "pnpm install"}
	case exists(dir, "yarn.lock"):
		manager, commands = "yarn", []string{"corepack enable", "yarn install"}
	}
	if pkg.Scripts["build"] != "" {
		commands = append(commands, manager+" run build")
	}
	return commands
}
