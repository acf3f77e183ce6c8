package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestPage(t *testing.T) {
	o := options{root: "../../..", docs: t.TempDir(), against: "abc", transport: "http", time: time.Second}
	if err := writePage(o, markdown(o, []row{{"Python", []int{250, 20}}})); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(o.docs, pageFile))
	if want := "| Python | 250 | 20 | 12.5 |\n" + sectionEnd; err != nil || !strings.Contains(string(page), want) {
		t.Errorf("got %v and\n%s\nwant %q in it", err, page, want)
	}
}
