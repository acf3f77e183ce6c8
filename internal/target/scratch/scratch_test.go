package scratch

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tree(t *testing.T, files ...string) string {
	dir := resolve(t.TempDir())
	for _, file := range files {
		path := filepath.Join(dir, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(file), 0o400); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestCommandKeepsTheUsersFiles(t *testing.T) {
	dir := tree(t, "server", "main.js", "both.txt", "run/x", "node_modules/x", "seed/both.txt", "seed/only.txt")
	seed := must(ReadSeed(filepath.Join(dir, "seed")))
	for line, want := range map[string]string{
		"./server run both.txt .":              "DIR/server run both.txt .",
		"node main.js --file=main.js ./run":    "node DIR/main.js --file=DIR/main.js DIR/run",
		"x seed ./seed/only.txt DIR/seed":      "x /S /S/only.txt /S",
		"x {scratch}/new missing.db --verbose": "x /S/new missing.db --verbose",
		"python -m server":                     "python -m server",
		"npx tool":                             "npx --prefix=DIR tool",
	} {
		args, _ := seed.Command("/S", dir, strings.Fields(strings.ReplaceAll(line, "DIR", dir)), nil)
		if got := strings.ReplaceAll(strings.Join(args, " "), dir, "DIR"); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestWritesStayInTheCopy(t *testing.T) {
	dir := tree(t, "sub/a.txt")
	if err := os.Symlink(filepath.Join(dir, "sub/a.txt"), filepath.Join(dir, "link")); err != nil {
		t.Skip(err)
	}
	f := must(New())
	defer f.Remove()
	if err := must(ReadSeed(dir)).CopyTo(f); err != nil {
		t.Fatal(err)
	}
	leave := must(f.Enter())
	err := os.WriteFile("link", []byte("new"), 0o600)
	if leave(); err != nil {
		t.Fatal(err)
	}
	original, copied := must(os.ReadFile(filepath.Join(dir, "sub/a.txt"))), must(os.ReadFile(filepath.Join(string(f), "sub/a.txt")))
	if string(original) != "sub/a.txt" || string(copied) != "new" {
		t.Errorf("the seed has %q, and the copy %q", original, copied)
	}
	if err := os.Chmod(filepath.Join(string(f), "sub"), 0); err != nil {
		t.Fatal(err)
	}
	if f.Remove(); exists(string(f)) {
		t.Error("the folder is still there")
	}

	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "out")); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadSeed(dir); err == nil || !strings.Contains(err.Error(), "the link out") {
		t.Errorf("a link out of the seed gives %v", err)
	}
}

func TestFilesPrefersWhatAUserSees(t *testing.T) {
	files := []string{"z/deep/note.txt"}
	for i := range maxNamed {
		files = append(files, fmt.Sprint(".git/", i))
	}
	got := must(ReadSeed(tree(t, files...))).Files()
	if len(got) != maxNamed || !slices.IsSorted(got) || !slices.Equal(got[maxNamed-3:], []string{"z", "z/deep", "z/deep/note.txt"}) {
		t.Errorf("got %v", got)
	}
}

func TestHide(t *testing.T) {
	f := must(New())
	defer f.Remove()
	path := string(f)
	got := Hide(fmt.Sprintf("file://%s/a %s %s %s…", path, url.QueryEscape(path), filepath.Base(path), path[:len(path)-15]))
	if want := "file://{scratch}/a {scratch} {scratch} {scratch}…"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
