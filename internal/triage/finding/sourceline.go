package finding

import (
	"crypto/sha256"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// linePrefix starts the word of a key that tells two faults in one function apart.
const linePrefix = "line:"

// Beyond these sizes a file or a line is generated, and changes with every build.
const maxSourceFile, maxSourceLine = 16 << 20, 1000

// wanderingCrashes are the kinds whose top frame is wherever the program happened to be.
var wanderingCrashes = []string{"stack-overflow", "out-of-memory", "data-race", "concurrent-map"}

// closureName matches what Go calls a function literal, which has a number of its own in a key.
var closureName = regexp.MustCompile(`\.(func|gowrap|deferwrap)\d+(\.\d+)*$`)

// placedByLine reports whether the line of the top frame tells f from other faults in the same function.
func (f Finding) placedByLine() bool {
	switch {
	case len(f.Stack) == 0:
		return false
	case f.Level == Crash:
		return !slices.ContainsFunc(wanderingCrashes, f.Key.Has)
	}
	return f.Key.Rule() == "goroutine-leak" && !closureName.MatchString(f.Stack[0].Func)
}

// WithSourceLine adds to the key of a crash or a goroutine leak a hash of the source text of its top
// frame, which survives edits elsewhere in the file as a line number would not. It returns f as it is
// if the key has such a word, or the source cannot be read.
func WithSourceLine(f Finding) Finding {
	if !f.placedByLine() || f.Key.hasLine() {
		return f
	}
	if word := lineWord(readSource(f.Stack[0].File), f.Stack[0].Line); word != "" {
		words := strings.Fields(string(f.Key))
		f.Key = NewKey(words[0], append(words[1:], word)...)
	}
	return f
}

// readSource returns no lines for anything but a regular file: the path comes from the target's output.
func readSource(path string) []string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSourceFile {
		return nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return strings.Split(strings.TrimPrefix(string(data), "\uFEFF"), "\n")
}

// lineWord names a line by its text. Identical lines are numbered from the last unindented one, where a declaration starts.
func lineWord(lines []string, number int) string {
	if number < 1 || number > len(lines) {
		return ""
	}
	text := strings.TrimSpace(lines[number-1])
	if text == "" || len(text) > maxSourceLine {
		return ""
	}
	ordinal := 0
	for _, line := range slices.Backward(lines[:number]) {
		trimmed := strings.TrimSpace(line)
		if trimmed == text {
			ordinal++
		}
		if trimmed != "" && strings.HasPrefix(line, trimmed) {
			break
		}
	}
	sum := sha256.Sum256([]byte(text))
	if ordinal > 1 {
		return fmt.Sprintf("%s%x.%d", linePrefix, sum[:3], ordinal)
	}
	return fmt.Sprintf("%s%x", linePrefix, sum[:3])
}

func isLineWord(word string) bool { return strings.HasPrefix(word, linePrefix) }

func (k Key) hasLine() bool { return strings.Contains(string(k), " "+linePrefix) }

// WithoutLine returns the key less the word that WithSourceLine adds.
func (k Key) WithoutLine() Key {
	if !k.hasLine() {
		return k
	}
	return Key(strings.Join(slices.DeleteFunc(strings.Fields(string(k)), isLineWord), " "))
}

// comparableTo drops k's line if other has none, as when its source could not be read.
func (k Key) comparableTo(other Key) Key {
	if other.hasLine() {
		return k.withClosureOf(other)
	}
	return k.WithoutLine()
}

// Names reports whether other is exactly k. If other has no word for its source line, k's is ignored.
func (k Key) Names(other Key) bool { return k.comparableTo(other) == other }
