package trial

import "errors"

// ErrGone ends the fuzzing of a server that has died, and that only its owner can start again.
var ErrGone = errors.New("the server is gone; give its command after -- to have it restarted")
