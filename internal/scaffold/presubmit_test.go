package scaffold

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"
)

// A projectFolder is what is submitted to OSS-Fuzz, by file name.
type projectFolder map[string]string

// settings reads a project.yaml that has only top-level values and lists.
func (p projectFolder) settings() map[string][]string {
	settings, key := map[string][]string{}, ""
	for _, found := range regexp.MustCompile(`(?m)^(?:(\w+):| +-) *"?([^"\n]*)`).FindAllStringSubmatch(p["project.yaml"], -1) {
		if found[1] != "" {
			key, settings[found[1]] = found[1], []string{}
		}
		if found[2] != "" {
			settings[key] = append(settings[key], found[2])
		}
	}
	return settings
}

// objections are those that OSS-Fuzz's infra/presubmit.py and infra/ci/check_base_os.py would raise.
func (p projectFolder) objections() (list []string) {
	object := func(broken bool, what string) {
		if broken {
			list = append(list, what)
		}
	}
	for name, text := range p {
		isSource := name == "Dockerfile" || slices.Contains([]string{".sh", ".bash", ".go", ".py"}, filepath.Ext(name))
		object(isSource && !strings.Contains(text, "http://www.apache.org/licenses/LICENSE-2.0"), name+" has no licence")
		object(filepath.Ext(name) == ".zip", "a corpus is committed")
	}
	object(strings.Contains(p["build.sh"], "-lFuzzingEngine"), "the engine is linked by name")
	object(regexp.MustCompile(`RUN apt(-get)? install`).MatchString(p["Dockerfile"]), "apt installs without updating")

	// Of the keys and values that OSS-Fuzz takes, these suit a Go project.
	allowed := map[string]string{
		"homepage": ".*", "main_repo": ".*", "primary_contact": `.+@.+\..+`, "auto_ccs": `.+@.+\..+`,
		"language": "go", "fuzzing_engines": "libfuzzer", "sanitizers": "address", "base_os_version": "legacy|ubuntu-24-04",
	}
	settings := p.settings()
	for key, values := range settings {
		pattern, known := allowed[key]
		refused := func(value string) bool { return !regexp.MustCompile("^(" + pattern + ")$").MatchString(value) }
		object(!known || slices.ContainsFunc(values, refused), key)
	}
	object(settings["main_repo"] == nil || len(settings["language"]) == 0, "a key is missing")
	tag := strings.Join(settings["base_os_version"], "")
	if tag == "" || tag == "legacy" {
		tag = "latest"
	}
	from := regexp.MustCompile(`(?m)^FROM .*`).FindString(p["Dockerfile"])
	object(!strings.HasSuffix(from, ":"+tag), "the image's tag is not that of base_os_version")
	return list
}

func TestOSSFuzzWouldTakeTheFolders(t *testing.T) {
	setUps := template.Must(template.ParseGlob("templates/setup/*"))
	ours, theirs := projectFolder{}, projectFolder{}
	for _, path := range ossFuzzFiles {
		data, err := os.ReadFile(filepath.Join("../..", path))
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		name := filepath.Base(path)
		values := map[string]any{"NeedsClone": true, "Name": "app", "Module": ".", "Package": "."}
		if err := setUps.ExecuteTemplate(&text, name, values); err != nil {
			t.Fatal(err)
		}
		ours[name], theirs[name] = string(data), text.String()
	}
	for _, folder := range []projectFolder{ours, theirs} {
		if got := folder.objections(); len(got) > 0 || !strings.HasPrefix(folder["build.sh"], "#!") {
			t.Errorf("%q in %v", got, folder)
		}
	}
	for _, edit := range [][3]string{
		{"Dockerfile", "LICENSE-2.0", ""}, {"build.sh", "LICENSE-2.0", ""}, {"Dockerfile", ":ubuntu-24-04", ""},
		{"Dockerfile", "RUN ", "RUN apt-get install x && "}, {"build.sh", "cd ", "cc -lFuzzingEngine; cd "},
		{"project.yaml", "main_repo: \"\"\n", ""}, {"project.yaml", "homepage", "home"}, {"project.yaml", "address\n", "asan\n"},
		{"project.yaml", `contact: ""`, "contact: nobody"}, {"project.yaml", "base_os_version: ubuntu-24-04\n", ""},
	} {
		spoiled := maps.Clone(theirs)
		spoiled[edit[0]] = strings.ReplaceAll(spoiled[edit[0]], edit[1], edit[2])
		if got := spoiled.objections(); len(got) != 1 {
			t.Errorf("after %q: got %q, want one objection", edit, got)
		}
	}
}
