package report

import (
	"fmt"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/report/console"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
)

// A section is a part of the summary. Its rows are cut to fit the screen.
type section struct {
	heading string
	// header, if any, names the columns of the rows.
	header string
	rows   []string
	// share is how many rows it gets in each round, while there is room.
	share int
}

// render writes the sections that have rows, in at most height lines if their headings leave room for that.
func render(sections []section, height int, color bool) string {
	var b strings.Builder
	for i, n := range allot(sections, height) {
		s := sections[i]
		if len(s.rows) == 0 {
			continue
		}
		rows := s.rows
		if n < len(rows) {
			rows = append(rows[:n-1:n-1], fmt.Sprintf("… and %d more lines in report.html", len(rows)-n+1))
		}
		b.WriteString(console.Bold.Paint(textsafe.Line(s.heading)+":", color) + "\n")
		if s.header != "" {
			b.WriteString("  " + console.Dim.Paint(s.header, color) + "\n")
		}
		for _, row := range rows {
			b.WriteString("  " + textsafe.Line(strings.TrimRight(row, " ")) + "\n")
		}
		b.WriteString("\n")
	}
	return b.String()
}

// allot says how many rows each section gets: two at least, and then its share in turn.
func allot(sections []section, height int) []int {
	counts := make([]int, len(sections))
	for i, s := range sections {
		if counts[i] = min(len(s.rows), 2); counts[i] == 0 {
			continue
		}
		height -= counts[i] + 2 // with the heading and an empty line
		if s.header != "" {
			height--
		}
	}
	for before := 0; height > 0 && height != before; {
		before = height
		for i, s := range sections {
			more := min(s.share, len(s.rows)-counts[i], height)
			counts[i], height = counts[i]+more, height-more
		}
	}
	return counts
}

// shorten puts text on one line of at most so many characters.
func shorten(text string, most int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > most {
		runes = append(runes[:most-1], '…')
	}
	return string(runes)
}

// listNames joins as many names as fit on half a line, and counts the rest.
func listNames(names []string) string {
	const width = 50
	text := shorten(names[0], width)
	for i, name := range names[1:] {
		if last := i == len(names)-2; len(text)+len(name) > width && (!last || len(name) > width/2) {
			return fmt.Sprintf("%s and %d more", text, len(names)-1-i)
		}
		text += ", " + name
	}
	return text
}
