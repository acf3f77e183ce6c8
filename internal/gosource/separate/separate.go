// Package separate builds fuzz tests that are kept in a module of their own, inside the user's.
//
// That module requires nothing. It is built in a workspace with the user's module and the harness, which is
// made anew from the user's go.mod for each run. So it has their versions and replacements, whatever those are by then.
package separate

import (
	"go/build"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// Folder is where the module is, beside the user's go.mod. It also ends the module's path, which lets it import their internal packages.
const Folder = "mcpfuzz"

// A Module is the module of the fuzz tests.
type Module struct {
	Dir string
	// UserDir and UserPath are the folder and the path of the module under test.
	UserDir, UserPath string
}

// Path returns the module's own path.
func (m Module) Path() string { return m.UserPath + "/" + Folder }

// Of returns the separate module that belongs to the module at root, or that is itself at root.
func Of(root string) (m Module, ok bool) {
	for _, user := range []string{root, filepath.Dir(root)} {
		m = Module{Dir: filepath.Join(user, Folder), UserDir: user, UserPath: modulePath(user)}
		if (user == root || m.Dir == root) && m.UserPath != "" && modulePath(m.Dir) == m.Path() {
			return m, true
		}
	}
	return Module{}, false
}

func modulePath(dir string) string {
	data, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // without one it is no module
	return modfile.ModulePath(data)
}

// around returns the separate module for a folder of either module.
func around(dir string) (Module, bool) {
	for ; modulePath(dir) == ""; dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return Module{}, false
		}
	}
	return Of(dir)
}

// Split divides package patterns, as seen from dir, between the go command there and the separate modules, for
// which they are rewritten. A wildcard over the user's packages also takes the tests that are kept for those.
func Split(dir string, patterns []string) (plain []string, separate map[Module][]string, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, nil, err
	}
	separate = map[Module][]string{}
	for _, pattern := range patterns {
		base, wildcard := strings.CutSuffix(filepath.ToSlash(pattern), "/...")
		folder := folderOf(dir, base)
		m, found := around(folder)
		if folder == "" || !found {
			plain = append(plain, pattern)
			continue
		}
		rel, inside := below(m.Dir, folder)
		if !inside {
			plain = append(plain, pattern)
			rel, _ = below(m.UserDir, folder)
			if _, err := os.Stat(filepath.Join(m.Dir, rel)); err != nil || !wildcard {
				continue
			}
		}
		own := path.Join(m.Path(), filepath.ToSlash(rel))
		if wildcard {
			own += "/..."
		}
		separate[m] = append(separate[m], own)
	}
	return plain, separate, nil
}

// folderOf returns the folder of a path or an import path, or "" if that is outside the two modules.
func folderOf(dir, name string) string {
	switch {
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	case build.IsLocalImport(name):
		return filepath.Join(dir, name)
	}
	if m, ok := around(dir); ok {
		if rest, ok := strings.CutPrefix(name+"/", m.UserPath+"/"); ok {
			return filepath.Join(m.UserDir, rest)
		}
	}
	return ""
}

func below(dir, folder string) (rel string, ok bool) {
	rel, err := filepath.Rel(dir, folder)
	return rel, err == nil && filepath.IsLocal(rel)
}
