package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pages returns the paths of the manual's pages.
func pages() []string {
	return append(must(filepath.Glob("../../docs/*.md")), "../../README.md", "../../targets/README.md")
}

var (
	fencedCode  = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*?)\r?$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func prose(page string) string {
	return fencedCode.ReplaceAllString(string(must(os.ReadFile(page))), "")
}

// anchors returns the names that GitHub gives the headings of a page.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

// brokenLinks returns the relative links of a page that lead to no file, or to no heading.
func brokenLinks(page string) (broken []string) {
	for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(prose(page), ""), -1) {
		if strings.Contains(match[1], "://") {
			continue
		}
		file, anchor, _ := strings.Cut(match[1], "#")
		target := page
		if file != "" {
			target = filepath.Join(filepath.Dir(page), file)
		}
		if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(target), anchor) {
			broken = append(broken, match[1])
		}
	}
	return broken
}

func TestLinksResolve(t *testing.T) {
	for _, page := range pages() {
		for _, broken := range brokenLinks(page) {
			t.Errorf("%s: the link to %s leads nowhere", page, broken)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	page := filepath.Join(t.TempDir(), "a.md")
	const text = "# A's `b.c`\n[1](#as-bc) [2](a.md#as-bc) [3](https://x.invalid) `f[0](x)` [4](b.md) [5](#comment)\n```\n# comment\n```\n"
	if err := os.WriteFile(page, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	if got, want := brokenLinks(page), []string{"b.md", "#comment"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReadmeLinksToEveryPage(t *testing.T) {
	readme := prose("../../README.md")
	for _, page := range must(filepath.Glob("../../docs/*.md")) {
		if name := "docs/" + filepath.Base(page); !strings.Contains(readme, "]("+name) {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}
