package proccontrol

import (
	"context"
	"os/exec"
	"path/filepath"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/control/gocontrol"
)

// findInGo returns the SDK that the command's executable was built with, or nil.
func findInGo(site *process.Site) *SDK {
	path := site.Command.Args[0]
	if filepath.Base(path) != path && !filepath.IsAbs(path) {
		path = filepath.Join(site.Command.Dir, path)
		path, _ = filepath.Abs(path) // if that fails, nothing is found
	}
	path, err := exec.LookPath(path)
	if err != nil {
		return nil
	}
	program, err := gocontrol.Inspect(path, site.Side(), filepath.Dir(path), site.Command.Dir)
	if err != nil {
		return nil
	}
	return &SDK{Name: program.SDK, install: func(ctx context.Context, _ string, target *profile.Profile) (commands [][]string, err error) {
		binary, err := program.Build(ctx, target)
		for _, flags := range gocontrol.Setups(target) {
			commands = append(commands, append([]string{binary}, flags...))
		}
		return commands, err
	}}
}
