//go:build go1.23

package goagent

// A File is one of the user's source files. Lines is in order, and Counters has the counter of each.
// A line is there once for each block that has a statement on it.
type File struct {
	Path            string
	Lines, Counters []int32
}

type fileLines struct {
	Path    string  `json:"path"`
	Lines   []int32 `json:"lines"`
	Reached []int32 `json:"reached"`
}

// The counters have no lock and are not atomic: either would order the user's goroutines, and hide their races.
// So the functions that touch them are kept from the race detector.
var (
	// ran is what has run since the edges were last taken, and reached what had run before.
	ran, reached []bool
	files        []File
)

// Hit marks a counter. It returns 0, so that it can stand in a condition.
//
//go:norace
func Hit(counter int) int {
	ran[counter] = true
	return 0
}

//go:norace
func takeEdges() (edges []int) {
	for i, hit := range ran {
		if hit {
			ran[i], reached[i], edges = false, true, append(edges, i)
		}
	}
	return edges
}

//go:norace
func lines() (all []fileLines) {
	for _, f := range files {
		out := fileLines{Path: f.Path}
		for i, line := range f.Lines {
			out.Lines = appendOnce(out.Lines, line)
			if counter := f.Counters[i]; ran[counter] || reached[counter] {
				out.Reached = appendOnce(out.Reached, line)
			}
		}
		all = append(all, out)
	}
	return all
}

func appendOnce(sorted []int32, line int32) []int32 {
	if len(sorted) > 0 && sorted[len(sorted)-1] == line {
		return sorted
	}
	return append(sorted, line)
}
