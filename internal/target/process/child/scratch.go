package child

import (
	"os/exec"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/sandbox"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
)

// prepare returns what to start, and its scratch folder if it has one. The caller removes that, even after an error.
func (c Command) prepare() (cmd *exec.Cmd, folder scratch.Folder, err error) {
	if c.Scratch != nil {
		if folder, err = scratch.New(); err != nil {
			return nil, "", err
		}
		if err := c.Scratch.CopyTo(folder); err != nil {
			return nil, folder, err
		}
		c.Args, c.Env = c.Scratch.Command(folder, c.Dir, c.Args, c.Env)
		c.Dir, c.Writable = string(folder), append(slices.Clip(c.Writable), string(folder))
	}
	cmd = exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(c.Unset, name)
	})
	cmd.Env, cmd.SysProcAttr = append(inherited, c.Env...), attributes()
	if c.Sandbox {
		err = sandbox.Policy{Writable: c.Writable, Loopback: c.Loopback}.Confine(cmd)
	}
	return cmd, folder, err
}
