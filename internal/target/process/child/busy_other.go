//go:build !linux

package child

import "time"

// Busy returns zero, since only Linux tells how long a command has been ready to run.
func (p *Process) Busy() time.Duration { return 0 }
