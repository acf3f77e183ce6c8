package scratch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A seed is copied for each of hundreds of processes, so a large one is a mistake.
const maxEntries, maxBytes = 20_000, 256 << 20

// maxNamed is how many paths Files returns.
const maxNamed = 200

// A Seed is what a scratch folder starts with. The zero Seed is empty.
type Seed struct {
	dir     string
	entries []entry
}

type entry struct {
	path string
	mode fs.FileMode
	link string
}

// ReadSeed lists a folder of the user's. If dir is "", the seed is empty.
func ReadSeed(dir string) (*Seed, error) {
	if dir == "" {
		return &Seed{}, nil
	}
	s := &Seed{dir: resolve(dir)}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("cannot seed the scratch folder: %s is not a folder", dir)
	}
	var size int64
	err := fs.WalkDir(os.DirFS(s.dir), ".", func(path string, found fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		info, err := found.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); size > maxBytes || len(s.entries) == maxEntries {
			return fmt.Errorf("it holds over %d files or %d MiB, and is copied for each process", maxEntries, maxBytes>>20)
		}
		return s.add(entry{path: path, mode: info.Mode()})
	})
	if err != nil {
		return nil, fmt.Errorf("cannot seed the scratch folder from %s: %w", dir, err)
	}
	return s, nil
}

// add leaves out sockets, pipes and devices.
func (s *Seed) add(e entry) error {
	if e.mode&fs.ModeSymlink != 0 {
		path := filepath.Join(s.dir, e.path)
		target, err := filepath.EvalSymlinks(path)
		if _, inside := s.inside(target); err != nil || !inside {
			// Through its copy a target would write to the user's own files.
			return fmt.Errorf("the link %s leads to nothing in that folder: put a copy in its place", e.path)
		}
		e.link, _ = filepath.Rel(filepath.Dir(path), target) // both are absolute
	}
	if e.link != "" || e.mode.IsDir() || e.mode.IsRegular() {
		s.entries = append(s.entries, e)
	}
	return nil
}

// inside returns the place of an absolute path in the seed, if it has one.
func (s *Seed) inside(path string) (string, bool) {
	rel, err := filepath.Rel(s.dir, path)
	return rel, s.dir != "" && err == nil && filepath.IsLocal(rel)
}

// Dir returns the absolute path of the user's folder, or "".
func (s *Seed) Dir() string { return s.dir }

// Files returns the paths of files and folders, sorted and with slashes.
// Of too many it keeps the shallowest, and takes hidden ones such as .git last.
func (s *Seed) Files() (paths []string) {
	for _, e := range s.entries {
		paths = append(paths, e.path)
	}
	rank := func(path string) int {
		hiddenParts := strings.Count("/"+path, "/.")
		return hiddenParts*maxEntries + strings.Count(path, "/")
	}
	slices.SortStableFunc(paths, func(a, b string) int { return rank(a) - rank(b) })
	paths = paths[:min(len(paths), maxNamed)]
	slices.Sort(paths)
	return paths
}

// CopyTo fills a folder.
func (s *Seed) CopyTo(f Folder) error {
	for _, e := range s.entries {
		var err error
		switch to := filepath.Join(string(f), e.path); {
		case e.mode.IsDir():
			err = os.MkdirAll(to, 0o700)
		case e.link != "":
			err = os.Symlink(e.link, to)
		default:
			err = copyFile(filepath.Join(s.dir, e.path), to, e.mode.Perm())
		}
		if err != nil {
			return fmt.Errorf("seeding the scratch folder: %w", err)
		}
	}
	return nil
}

func copyFile(from, to string, perm fs.FileMode) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	// A seed in the module cache, for one, is read-only.
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// Original returns the file of which a path that starts with Mark is the copy. Any other path, or a nil Seed, changes nothing.
func (s *Seed) Original(path string) string {
	if rest, ok := strings.CutPrefix(path, Mark); ok && s != nil && s.dir != "" {
		return filepath.Join(s.dir, rest)
	}
	return path
}
