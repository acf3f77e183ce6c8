package libfuzzer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textfile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/baseline"
)

// Notes are what a fuzzer needs of its source, which ClusterFuzz does not have.
// They lie beside the binary, under its name and NotesExt.
type Notes struct {
	Format   int
	Target   string
	Accepted baseline.List
	// Constants are those that a run harvests. With them an input means here what it means there.
	Constants profile.Constants
}

// The ending of the file's name, and the version of its content.
const (
	NotesExt    = ".mcpfuzz.json"
	NotesFormat = 2
)

// readNotes falls back on those entries of the baseline that are for every target.
func readNotes(baselinePath string) (notes Notes, err error) {
	binary, err := os.Executable()
	if err != nil {
		return notes, err
	}
	data, err := os.ReadFile(binary + NotesExt)
	if errors.Is(err, fs.ErrNotExist) {
		accepted, err := baseline.Read(baselinePath)
		return Notes{Accepted: accepted.For("")}, err
	}
	if err == nil {
		notes, err = parseNotes(data)
	}
	if err != nil {
		return notes, fmt.Errorf("%s: %w", binary+NotesExt, err)
	}
	return notes, nil
}

func parseNotes(data []byte) (notes Notes, err error) {
	if err := json.Unmarshal(data, &notes); err != nil {
		return notes, err
	}
	if notes.Format == 1 { // like a baseline of format 1, it has only covering entries
		for i := range notes.Accepted {
			notes.Accepted[i].Covering = true
		}
	}
	return notes, textfile.CheckFormat(strconv.Itoa(notes.Format), NotesFormat)
}
