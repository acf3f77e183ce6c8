// Package scratch gives a process a working folder and HOME of its own, in which it may destroy things.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// Mark stands for a scratch folder's path: in a command, and in all that is shown or saved.
const Mark = "{scratch}"

const (
	prefix = "mcpfuzz-scratch-"
	// tempName is the folder inside for temporary files.
	tempName = ".tmp"
	// parentEnv tells a process where scratch folders lie, since its own TMPDIR is inside one.
	parentEnv = "MCPFUZZ_SCRATCH_PARENT"
)

// A Folder is the absolute path of a scratch folder.
type Folder string

// parent has its links resolved, since that is how a process reports its working folder.
var parent = sync.OnceValue(func() string {
	if inherited := os.Getenv(parentEnv); inherited != "" {
		return inherited
	}
	return resolve(os.TempDir())
})

func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// New makes an empty folder that only this user can enter. It must be removed.
func New() (Folder, error) {
	// All paths have one length, so that no answer's size depends on the process.
	dir := filepath.Join(parent(), fmt.Sprintf("%s%012d", prefix, rand.Int64N(1e12)))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", fmt.Errorf("making a scratch folder: %w", err)
	}
	if err := os.Mkdir(filepath.Join(dir, tempName), 0o700); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	return Folder(dir), nil
}

// Remove deletes the folder, whatever permissions were left in it. It does nothing if f is empty.
func (f Folder) Remove() {
	if f == "" || os.RemoveAll(string(f)) == nil {
		return
	}
	_ = filepath.WalkDir(string(f), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(string(f))
}

// Enter makes f the working folder and HOME of this process, until leave is called.
func (f Folder) Enter() (leave func(), err error) {
	before, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if err := os.Chdir(string(f)); err != nil {
		return nil, err
	}
	undo := []func() error{func() error { return os.Chdir(before) }}
	for _, setting := range append(f.Env(), "PWD="+string(f)) {
		name, value, _ := strings.Cut(setting, "=")
		if old, set := os.LookupEnv(name); set {
			undo = append(undo, func() error { return os.Setenv(name, old) })
		} else {
			undo = append(undo, func() error { return os.Unsetenv(name) })
		}
		_ = os.Setenv(name, value) // only a malformed name fails
	}
	return func() {
		for _, step := range undo {
			_ = step()
		}
	}, nil
}

// paths matches a folder's path as it is, in JSON and in a URL, its bare name, and its start where a text was clipped.
var paths = sync.OnceValue(func() *regexp.Regexp {
	dir := strings.TrimSuffix(parent(), string(filepath.Separator)) + string(filepath.Separator)
	spellings := []string{
		dir, filepath.ToSlash(dir), strings.ReplaceAll(dir, `\`, `\\`), strings.ReplaceAll(dir, "/", `\/`),
		url.QueryEscape(dir), (&url.URL{Path: filepath.ToSlash(dir)}).EscapedPath(),
	}
	for i, spelling := range spellings {
		spellings[i] = regexp.QuoteMeta(spelling)
	}
	dirs := "(?:" + strings.Join(spellings, "|") + ")"
	return regexp.MustCompile(dirs + "?" + prefix + `\d{1,12}|` + dirs + `mcpfuzz-s[a-z]{0,6}-?(…)`)
})

// Hide writes Mark in place of the path of any scratch folder.
func Hide(text string) string {
	if !strings.Contains(text, "mcpfuzz-s") {
		return text
	}
	return paths().ReplaceAllString(text, Mark+"$1")
}
