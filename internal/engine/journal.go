package engine

import (
	"encoding/binary"
	"os"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
)

// A worker's history has its last historySize cases, less those whose text does not fit in a slot.
const historySize, slotSize = 200, 16 << 10

// A journal is the file in which a worker leaves what its supervisor needs after a crash: a ring of
// slots with the cases that it has played, and after those the attempt that is under way.
// Without a supervisor it has no file, and keeps only the history.
type journal struct {
	file    *os.File
	history trial.History
	// stored counts the cases that were put in a slot.
	stored int
}

// An attempt is a case that a worker has begun.
type attempt struct {
	// Input is the byte form of the case as the worker plays it, which may be less than the engine gave it.
	Input []byte
	// Step is the signature of the last step played.
	Step string
	// Fixed is the id of the engine's input, if that is of the fixed pass.
	Fixed string
}

// Both a slot and the attempt are fields, each after its length.
func appendFields(out []byte, fields ...[]byte) []byte {
	for _, field := range fields {
		out = append(binary.AppendUvarint(out, uint64(len(field))), field...)
	}
	return out
}

func cutField(data []byte) (field, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, false
	}
	return data[n : n+int(size)], data[n+int(size):], true
}

func (j *journal) write(data []byte, slot int) {
	if j.file != nil {
		_, _ = j.file.WriteAt(data, int64(slot)*slotSize) // the supervisor says so if it finds nothing
	}
}

func (j *journal) begin(a attempt) {
	counts := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(j.history.Played)), uint64(j.stored))
	j.write(appendFields(counts, []byte(a.Step), []byte(a.Fixed), a.Input), historySize)
}

// finish adds a case to the history, as it was played.
func (j *journal) finish(played *testcase.Case) {
	slot := appendFields(nil, played.Text())
	if len(slot) > slotSize {
		j.history.Played++
		return
	}
	j.write(slot, j.stored%historySize)
	j.stored++
	j.history.Add(played)
	j.history.Recent = j.history.Recent[max(0, len(j.history.Recent)-historySize):]
}

// readJournal returns the last attempt of a worker, or nil if it made none, and the history before that.
func readJournal(path string) (*attempt, trial.History) {
	data, _ := os.ReadFile(path)
	rest := data[min(len(data), historySize*slotSize):]
	played, a := binary.Uvarint(rest)
	stored, b := binary.Uvarint(rest[max(a, 0):])
	if a <= 0 || b <= 0 {
		return nil, trial.History{}
	}
	step, rest, _ := cutField(rest[a+b:])
	marked, rest, _ := cutField(rest)
	input, _, ok := cutField(rest)
	if !ok {
		return nil, trial.History{}
	}
	history := trial.History{Played: int(played)}
	for i := max(0, int(stored)-historySize); i < int(stored); i++ {
		text, _, _ := cutField(data[i%historySize*slotSize:])
		if c, err := testcase.Parse(path, text); err == nil {
			history.Recent = append(history.Recent, c)
		}
	}
	return &attempt{Input: input, Step: string(step), Fixed: string(marked)}, history
}
