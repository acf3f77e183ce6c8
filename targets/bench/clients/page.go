package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

const (
	pageFile     = "benchmark-clients.md"
	sectionStart = "<!-- results -->\n"
	sectionEnd   = "<!-- /results -->"
)

// A row holds a client's cases with this checkout, and then with the earlier commit if there is one.
type row struct {
	client string
	cases  []int
}

func markdown(o options, rows []row) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Cases in %g s over %s, on %d cores (%s/%s).\n\n",
		o.time.Seconds(), o.transport, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	if o.against == "" {
		b.WriteString("| Client | Cases |\n|---|---|\n")
	} else {
		fmt.Fprintf(&b, "| Client | Cases | With %s | Ratio |\n|---|---|---|---|\n", o.against)
	}
	for _, r := range rows {
		fmt.Fprintf(&b, "| %s | %d |", r.client, r.cases[0])
		if o.against != "" {
			fmt.Fprintf(&b, " %d | %.1f |", r.cases[1], float64(r.cases[0])/float64(r.cases[1]))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// writePage writes the checkout's page into the docs folder, with its marked section replaced.
func writePage(o options, section string) error {
	page, err := os.ReadFile(filepath.Join(o.root, "docs", pageFile))
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), sectionStart)
	_, after, ok := strings.Cut(rest, sectionEnd)
	if !ok {
		return fmt.Errorf("docs/%s lacks %q and then %q", pageFile, sectionStart, sectionEnd)
	}
	return atomicfile.Write(filepath.Join(o.docs, pageFile), []byte(before+sectionStart+section+sectionEnd+after))
}
