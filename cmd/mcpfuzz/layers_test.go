package main

import (
	"os"
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestImportsRunOneWay(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	layer := map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\|[^|]+\\| (`[^|]+)\\|").FindAllStringSubmatch(string(page), -1) {
		for _, name := range strings.Split(row[1], ",") {
			layer[strings.Trim(name, "` ")] = i + 1
		}
	}
	list, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(list)) {
		paths := strings.Fields(line)
		name := path.Base(paths[0])
		if layer[name] == 0 {
			t.Errorf("the page lacks the package %s", name)
		}
		for _, imported := range paths[1:] {
			if strings.Contains(imported, "/mcpfuzz/") && layer[path.Base(imported)] > layer[name] {
				t.Errorf("%s imports %s, from a later layer", name, imported)
			}
		}
	}
}
