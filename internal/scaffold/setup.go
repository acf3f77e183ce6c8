package scaffold

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"text/template"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"

	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// The files of each set-up, from the top of the repository. Each has the template of its name.
var (
	ossFuzzFiles = []string{"oss-fuzz/project.yaml", "oss-fuzz/Dockerfile", "oss-fuzz/build.sh"}
	liteFiles    = []string{
		".clusterfuzzlite/project.yaml", ".clusterfuzzlite/Dockerfile", ".clusterfuzzlite/build.sh",
		".github/workflows/clusterfuzzlite.yml",
	}

	notInProjectName = regexp.MustCompile(`[^a-z0-9-]+`)
)

// addSetUps adds the files that the options ask for, to build the fuzz functions in pkgDir.
func (c *change) addSetUps(opts Options, pkgDir string) (notes []string, err error) {
	if !opts.OSSFuzz && !opts.ClusterFuzzLite {
		return nil, nil
	}
	goMod, err := modfile.Parse(c.goMod(), c.read(c.goMod()), nil)
	if err != nil {
		return nil, err
	}
	t, err := template.ParseFS(templates, "templates/setup/*")
	if err != nil {
		return nil, err
	}
	top, needsClone := repository(c.root), false
	for _, r := range goMod.Replace {
		if dir := filepath.FromSlash(r.New.Path); r.Old.Path == harnessModule && r.New.Version == "" {
			needsClone = filepath.IsAbs(dir) || !within(top, filepath.Join(c.root, dir))
		}
	}
	relative := func(from, to string) string {
		rel, _ := filepath.Rel(from, to) // one is inside the other
		return textsafe.Command(filepath.ToSlash(rel))
	}
	name, _, _ := gomodule.SplitPathVersion(goMod.Module.Mod.Path)
	for _, setUp := range []struct {
		wanted, lite bool
		files        []string
	}{{opts.OSSFuzz, false, ossFuzzFiles}, {opts.ClusterFuzzLite, true, liteFiles}} {
		for i := 0; setUp.wanted && i < len(setUp.files); i++ {
			file := filepath.Join(top, filepath.FromSlash(setUp.files[i]))
			if _, err := os.Lstat(file); err == nil {
				return nil, fmt.Errorf("%s already exists: remove it to have a new one written", file)
			}
			var text bytes.Buffer
			if err := t.ExecuteTemplate(&text, filepath.Base(file), map[string]any{
				"Lite": setUp.lite, "NeedsClone": needsClone, "Harness": harnessModule,
				"Name":   notInProjectName.ReplaceAllString(strings.ToLower(path.Base(name)), "-"),
				"Module": relative(top, c.root), "Package": relative(c.root, pkgDir),
			}); err != nil {
				return nil, err
			}
			c.files[file] = text.Bytes()
		}
	}
	if opts.OSSFuzz {
		notes = append(notes, "Fill in your repository's URL and a contact in oss-fuzz/project.yaml and oss-fuzz/Dockerfile.")
	}
	if needsClone {
		notes = append(notes, "Your clone of mcpfuzz is outside the repository, so fill in a URL for it in the Dockerfile.")
	}
	return notes, nil
}

// repository returns the top of the git repository that dir is in, or else dir.
func repository(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return dir
}
