package scratch

import (
	"os"
	"runtime"
	"testing"
)

func TestMendBringsBackARemovedFolder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a working folder cannot be removed")
	}
	f, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer f.Remove()
	leave, err := f.Enter()
	if err != nil {
		t.Fatal(err)
	}
	defer leave()
	if Mend() {
		t.Error("a folder that is whole was mended")
	}
	if f.Remove(); !Mend() {
		t.Error("a folder that is gone was not mended")
	}
	if err := os.WriteFile("file", nil, 0o600); err != nil || !exists(os.TempDir()) {
		t.Errorf("the working folder or that for temporary files is still gone: %v", err)
	}
}
