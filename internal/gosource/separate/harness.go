package separate

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

// publicPackages are those that a fuzz test may import.
var publicPackages = []string{"corpus", "fuzz", "fuzz/program", "schema"}

// The harness needs only package semver of x/mod, which an old release has too. A new one requires
// a new x/tools, and through that would raise the user's x/net and x/text.
const semverModule, semverVersion = "golang.org/x/mod", "v0.8.0"

// Unpack returns a folder in the user's cache that holds the harness, from the source that the command carries.
// The folder is named after its content, so the go command compiles it once.
func Unpack(source fs.FS) (string, error) {
	files, err := harnessFiles(source)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintf(hash, "%s %d\n%s", name, len(files[name]), files[name])
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding a place for the source of package fuzz: %w", err)
	}
	dir := filepath.Join(cache, "mcpfuzz", "source", fmt.Sprintf("%x", hash.Sum(nil)[:8]))
	if holds(dir, files) {
		return dir, nil
	}
	for name, data := range files {
		err = errors.Join(err, atomicfile.Write(filepath.Join(dir, name), data))
	}
	if err != nil {
		return "", fmt.Errorf("writing the source of package fuzz: %w", err)
	}
	return dir, nil
}

// holds also notices what a cleaner of caches has left.
func holds(dir string, files map[string][]byte) bool {
	for name, data := range files {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() != int64(len(data)) {
			return false
		}
	}
	return true
}

// harnessFiles leaves out the tests, and the requirements that only the command has: each could raise a version of the user's.
func harnessFiles(source fs.FS) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case err == nil && !entry.IsDir() && !strings.HasSuffix(name, "_test.go"):
			files[name], err = fs.ReadFile(source, name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	goMod, err := parseGoMod("mcpfuzz's go.mod", source)
	if err != nil {
		return nil, err
	}
	imports, err := importsFrom(files, goMod.Module.Mod.Path)
	for _, r := range slices.Clone(goMod.Require) {
		if !slices.ContainsFunc(imports, func(name string) bool { return strings.HasPrefix(name+"/", r.Mod.Path+"/") }) {
			err = errors.Join(err, goMod.DropRequire(r.Mod.Path))
		}
	}
	if err = errors.Join(err, goMod.AddRequire(semverModule, semverVersion)); err != nil {
		return nil, err
	}
	goMod.Cleanup()
	files["go.mod"], err = goMod.Format()
	return files, err
}

// importsFrom returns the public packages of a module, and all that they lead to in it or import from outside, on any system.
func importsFrom(files map[string][]byte, module string) (imports []string, err error) {
	for _, name := range publicPackages {
		imports = append(imports, module+"/"+name)
	}
	for i := 0; i < len(imports); i++ {
		for name, data := range files {
			if path.Ext(name) != ".go" || module+"/"+path.Dir(name) != imports[i] {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, data, parser.ImportsOnly)
			if err != nil {
				return nil, err
			}
			for _, spec := range file.Imports {
				if imported := strings.Trim(spec.Path.Value, `"`); !slices.Contains(imports, imported) {
					imports = append(imports, imported)
				}
			}
		}
	}
	return imports, nil
}
