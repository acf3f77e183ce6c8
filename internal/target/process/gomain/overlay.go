package gomain

import (
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

//go:embed goagent/*.go
var agentSource embed.FS

// agentDir is the folder in which the go command sees the agent. It is not on the disk.
const agentDir = "mcpfuzz_agent"

// instrumented returns the user's files with counters, and the agent's, by the paths where the go command is to see them.
func (p *Program) instrumented() (map[string][]byte, error) {
	files, counters, table := map[string][]byte{}, 0, ""
	for _, path := range p.sources {
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var statements []statement
		if files[path], statements, counters, err = instrument(source, p.module.Path+"/"+agentDir, counters); err != nil {
			return nil, fmt.Errorf("%s:%w", path, err)
		}
		var lines, numbers []int32
		for _, s := range statements {
			lines, numbers = append(lines, int32(s.line)), append(numbers, int32(s.counter))
		}
		table += fmt.Sprintf("{%q, %#v, %#v},\n", filepath.ToSlash(path), lines, numbers)
	}
	dir := filepath.Join(p.module.Dir, agentDir)
	files[filepath.Join(dir, "start.go")] = fmt.Appendf(nil, "package goagent\n\nfunc init() { Start(%d, []File{\n%s}) }\n", counters, table)
	entries, err := agentSource.ReadDir("goagent")
	for i := 0; i < len(entries) && err == nil; i++ {
		name := entries[i].Name()
		files[filepath.Join(dir, name)], err = agentSource.ReadFile("goagent/" + name)
	}
	return files, err
}

// writeOverlay writes files into a new folder in dir, and returns the value for -overlay.
func writeOverlay(dir string, files map[string][]byte) (string, error) {
	dir, err := os.MkdirTemp(dir, "overlay-")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, text := range files {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), "_", filepath.Base(path)))
		if err := os.WriteFile(replace[path], text, 0o600); err != nil {
			return "", err
		}
	}
	text, _ := json.Marshal(map[string]any{"Replace": replace}) // strings always encode
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, text, 0o600)
}
