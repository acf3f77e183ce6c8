package campaign

import (
	"errors"
	"fmt"

	"github.com/mcpfuzz/mcpfuzz/internal/console"
	"github.com/mcpfuzz/mcpfuzz/internal/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/trial"
)

// leastServed is how many cases a pass has to rest on.
const leastServed = 10

// problem returns why an entry can get no pass, or nil. A failing finding needs no more to rest on.
func (e *entry) problem(interrupted, runFails bool) error {
	if err := e.failure(); err != nil {
		if errors.Is(err, trial.ErrGone) && e.fails() { // its death is the finding
			return nil
		}
		return err
	}
	if runFails {
		return nil
	}
	if why := e.untested(interrupted); why != "" {
		return fmt.Errorf("%s: %s", e.Name, why)
	}
	return nil
}

// untested says why too little was done on a target to call it sound, or returns "".
func (e *entry) untested(interrupted bool) string {
	t := e.tally
	switch listError := e.desk.Profile().ListErrors["tools/list"]; {
	case listError != "":
		return "no tool was tested, since tools/list fails: " + textsafe.Line(textsafe.Clip(listError, 300))
	case interrupted && e.checked() < e.passSize:
		return fmt.Sprintf("interrupted after %d of the %d cases of the fixed pass", e.checked(), e.passSize)
	case e.undecided:
		return "interrupted before every suspect was confirmed or cleared"
	case t.Unserved > t.Served:
		return fmt.Sprintf("the target failed a plain handshake in %d of %s", t.Unserved, console.Count(t.Cases, "case"))
	case t.Served < leastServed:
		return fmt.Sprintf("too little was tested: the target served %s, and a pass takes %d. Give it more --time, or use mcpfuzz check",
			console.Count(t.Served, "case"), leastServed)
	}
	return ""
}

// checked returns how many cases of the fixed pass were played. Go's engine plays them again if it is restarted.
func (e *entry) checked() int { return min(int(e.tally.Checked), e.passSize) }
