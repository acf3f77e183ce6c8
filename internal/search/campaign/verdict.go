package campaign

import (
	"errors"
	"fmt"

	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
)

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
	if err := e.untested(interrupted); err != nil {
		return fmt.Errorf("%s: %w", e.Name, err)
	}
	return nil
}

// untested says why too little was done on a target to call it sound, or returns nil.
func (e *entry) untested(interrupted bool) error {
	switch err := e.triager.Profile().Unlisted(); {
	case err != nil:
		return err
	case interrupted && e.checked() < e.passSize:
		return fmt.Errorf("interrupted after %d of the %d fixed cases", e.checked(), e.passSize)
	case e.undecided:
		return errors.New("interrupted before every possible finding was confirmed or ruled out")
	}
	return e.tally.Insufficient(e.triager.Profile(), "--time")
}

// checked returns how many cases of the fixed pass were played. Go's engine plays them again if it is restarted.
func (e *entry) checked() int { return min(int(e.tally.Checked), e.passSize) }
