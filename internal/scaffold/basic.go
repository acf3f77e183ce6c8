package scaffold

import (
	"go/types"
	"slices"
	"strings"
)

// A hint is what the name of a parameter or field says about its value.
type hint int

// Those up to hintHost name something outside the process.
const (
	hintDir hint = iota
	hintDatabase
	hintFile
	hintURL
	hintHost
	hintSecret
	hintName
	hintVersion
	hintLimit
	hintNone
)

func hintOf(name string) hint {
	name = strings.ToLower(name)
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(name, s) })
	}
	switch {
	case ends("dir", "directory", "folder", "root", "rootpath", "dirpath", "workspace"):
		return hintDir
	case ends("dbpath", "dbfile", "databasepath", "dsn"):
		return hintDatabase
	case ends("path", "file", "filename"):
		return hintFile
	case ends("url", "uri", "endpoint"):
		return hintURL
	case ends("host", "addr", "address"):
		return hintHost
	case ends("token", "apikey", "secret", "password"):
		return hintSecret
	case name == "name" || ends("servername", "appname"):
		return hintName
	case ends("version"):
		return hintVersion
	case ends("limit", "size", "workers", "capacity") || strings.HasPrefix(name, "max"):
		return hintLimit
	}
	return hintNone
}

func isFolderList(t types.Type, name string) bool {
	singular := strings.TrimSuffix(strings.Replace(name, "ories", "ory", 1), "s")
	return typeKey(t) == "[]string" && hintOf(singular) == hintDir
}

// basic returns a string, number or boolean. Paths are in a new folder, and hosts do not exist.
func (r *recipe) basic(t types.Type, basic *types.Basic, name string) string {
	if c := r.firstConstant(t); c != nil {
		return r.qualified(c)
	}
	switch {
	case basic.Info()&types.IsBoolean != 0:
		return "false"
	case basic.Info()&types.IsString == 0:
		return "100"
	}
	switch hintOf(name) {
	case hintDir:
		return r.folder()
	case hintDatabase, hintFile:
		return r.names.use("path/filepath") + ".Join(" + r.folder() + `, "data")`
	case hintURL:
		return `"http://mcpfuzz.invalid"`
	case hintHost:
		return `"mcpfuzz.invalid"`
	case hintVersion:
		return `"0.0.0"`
	}
	return `"mcpfuzz"`
}

// firstConstant returns the first value of an enumeration, or nil if t is none.
func (r *recipe) firstConstant(t types.Type) (first *types.Const) {
	if !r.isOwn(t) {
		return nil
	}
	scope := typeName(t).Pkg().Scope()
	for _, name := range scope.Names() {
		c, ok := scope.Lookup(name).(*types.Const)
		if ok && types.Identical(c.Type(), t) && r.visible(c) && (first == nil || c.Pos() < first.Pos()) {
			first = c
		}
	}
	return first
}

// folder returns a variable that names an empty folder, which is removed with the case.
func (r *recipe) folder() string {
	if r.tempDir == "" {
		r.tempDir = r.names.local("tempDir")
		os := r.names.use("os")
		r.printf("%s, %s := %s.MkdirTemp(\"\", \"mcpfuzz-\")\n%s\n%s",
			r.tempDir, r.err, os, r.returnError(), r.atEnd("_ = "+os+".RemoveAll("+r.tempDir+")"))
	}
	return r.tempDir
}

func containsAny(name string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(strings.ToLower(name), w) })
}
