package testcase

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A File is a case and where it was read.
type File struct {
	Path string
	*Case
}

// ReadPath reads one text case, or every .txt and .txtar file below a folder, in the order of their names.
func ReadPath(name string) ([]File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return ReadFS(os.DirFS(name), name)
	}
	c, err := ReadFile(name)
	if err != nil {
		return nil, err
	}
	return []File{{name, c}}, nil
}

// ReadFS is ReadPath for a file system, whose paths are shown below root. It passes
// over dot files and baselines, and reports every file that it cannot read.
func ReadFS(fsys fs.FS, root string) (files []File, err error) {
	var bad []error
	err = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(path.Base(name), ".")
		if err == nil && hidden && entry.IsDir() {
			return fs.SkipDir
		}
		ext := strings.ToLower(path.Ext(name))
		isCaseFile := (ext == ".txt" || ext == ".txtar") && !strings.HasSuffix(name, "baseline.txt")
		if err != nil || hidden || entry.IsDir() || !isCaseFile {
			return err
		}
		data, err := fs.ReadFile(fsys, name)
		if err != nil {
			return err
		}
		file := File{Path: filepath.Join(root, filepath.FromSlash(name))}
		if file.Case, err = Parse(file.Path, data); err != nil {
			bad = append(bad, err)
		} else {
			files = append(files, file)
		}
		return nil
	})
	return files, errors.Join(append(bad, err)...)
}

// Cases returns the cases of files.
func Cases(files []File) []*Case {
	cases := make([]*Case, len(files))
	for i, f := range files {
		cases[i] = f.Case
	}
	return cases
}
