package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/mcpfuzz/mcpfuzz/internal/text/atomicfile"
)

type table struct {
	heading []string
	rows    []row
	// alone says that its runs would slow each other down, and change the figures.
	alone bool
}

type row struct {
	name  string
	cells []*cell
}

// add leaves out the cells that are nil.
func (t *table) add(name string, cells ...*cell) {
	t.rows = append(t.rows, row{name, slices.DeleteFunc(cells, func(c *cell) bool { return c == nil })})
}

// versionColumns returns a heading with a column for each version of mcpfuzz that is measured.
func (o options) versionColumns(first string) []string {
	if o.against == "" {
		return []string{first, "mcpfuzz"}
	}
	return []string{first, "mcpfuzz", "At " + o.against}
}

// A cell is one run, which gets an empty folder of its name.
type cell struct {
	name, text string
	measure    func(ctx context.Context, dir string) (string, error)
}

// newCell returns nil if there is no program to measure.
func newCell(name, program string, measure func(context.Context, string) (string, error)) *cell {
	if program == "" {
		return nil
	}
	return &cell{name, "not measured", measure}
}

// fill measures two cells at a time, or one. A run that fails is shown as such, so that it does not waste the others.
func (b *bench) fill(ctx context.Context, tables []table) error {
	for _, t := range tables {
		var group sync.WaitGroup
		slots := make(chan struct{}, 2)
		if t.alone {
			slots = make(chan struct{}, 1)
		}
		for _, r := range t.rows {
			for _, c := range r.cells {
				if b.only.MatchString(c.name) && ctx.Err() == nil {
					slots <- struct{}{}
					group.Go(func() { c.fill(ctx, filepath.Join(b.out, c.name)); <-slots })
				}
			}
		}
		group.Wait()
	}
	return ctx.Err()
}

func (c *cell) fill(ctx context.Context, dir string) {
	err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777))
	if err == nil {
		c.text, err = c.measure(ctx, dir)
	}
	if err != nil {
		c.text = "failed"
		log.Printf("%s: %v", c.name, err)
		return
	}
	log.Printf("%s: %s", c.name, c.text)
}

func markdown(o options, tables []table) string {
	text := fmt.Sprintf("Runs of %g s, on %d cores (%s/%s).\n",
		o.time.Seconds(), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	for _, t := range tables {
		text += "\n| " + strings.Join(t.heading, " | ") + " |\n|" + strings.Repeat("---|", len(t.heading)) + "\n"
		for _, r := range t.rows {
			text += "| " + r.name + " |"
			for _, c := range r.cells {
				text += " " + c.text + " |"
			}
			text += "\n"
		}
	}
	return text
}

const (
	pageFile     = "benchmark-guidance.md"
	sectionStart = "<!-- results -->\n"
	sectionEnd   = "<!-- /results -->"
)

// writePage writes the clone's page into docs, with its marked section replaced.
func writePage(root, docs, section string) error {
	page, err := os.ReadFile(filepath.Join(root, "docs", pageFile))
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), sectionStart)
	_, after, ok := strings.Cut(rest, sectionEnd)
	if !ok {
		return fmt.Errorf("%s lacks %q and then %q", pageFile, sectionStart, sectionEnd)
	}
	return atomicfile.Write(filepath.Join(docs, pageFile), []byte(before+sectionStart+section+sectionEnd+after))
}
