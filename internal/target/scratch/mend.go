package scratch

import (
	"os"
	"path/filepath"
)

// Mend makes the scratch folder of this process anew if it has been removed, as a tool that deletes files may do.
// It reports whether it had to. What was in the folder stays lost.
func Mend() bool {
	dir := os.Getenv(pathEnv)
	if dir == "" || exists(filepath.Join(dir, tempName)) {
		return false
	}
	if os.MkdirAll(filepath.Join(dir, tempName), 0o700) == nil {
		_ = os.Chdir(dir) // if that fails, the target says what it lacks
	}
	return true
}
