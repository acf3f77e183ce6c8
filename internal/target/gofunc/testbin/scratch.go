package testbin

import (
	"cmp"
	"os"

	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
)

// folderEnv names the empty scratch folder that a parent has made for a test process, and seedEnv what replaces the function's own seed.
const folderEnv, seedEnv = "MCPFUZZ_CHILD_SCRATCH", "MCPFUZZ_CHILD_SEED"

// ScratchEnv returns the setting with which EnterScratch uses a folder of the parent's, who can remove it after a crash.
func ScratchEnv(folder scratch.Folder) string { return folderEnv + "=" + string(folder) }

// EnterScratch moves this process into a seeded scratch folder, if the function or the parent asks for one.
// leave moves it back, and removes the folder.
func (s Settings) EnterScratch() (folder scratch.Folder, leave func(), err error) {
	folder = scratch.Folder(os.Getenv(folderEnv))
	if folder == "" && !s.Profile.Scratch {
		return "", func() {}, nil
	}
	seed, err := scratch.ReadSeed(cmp.Or(os.Getenv(seedEnv), s.Seed))
	if err == nil && folder == "" {
		folder, err = scratch.New()
	}
	if err == nil {
		err = seed.CopyTo(folder)
	}
	var back func()
	if err == nil {
		back, err = folder.Enter()
	}
	if err != nil {
		folder.Remove()
		return "", nil, err
	}
	return folder, func() { back(); folder.Remove() }, nil
}
