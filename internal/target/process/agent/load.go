package agent

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

//go:embed _source/*.cjs _source/*.py
var source embed.FS

// Options say what the agents for Node and Python are to do.
type Options struct {
	// Packages are installed packages that count as the user's code.
	Packages []string
	// Watch has them answer Stack, and leave coverage alone.
	Watch bool
}

// Load returns the settings by which every Node and Python process of a command loads an agent, whatever
// wrappers are in between, and by which any agent finds the link. env is the command's own environment.
func (l *Link) Load(env []string, opts Options) ([]string, error) {
	files, err := fs.Sub(source, "_source")
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(l.dir, "source")
	const separator = string(os.PathListSeparator)
	settings := []string{
		l.Env(), SocketEnv + "_PACKAGES=" + strings.Join(opts.Packages, ","),
		"NODE_OPTIONS=--require " + strconv.Quote(filepath.Join(dir, "agent.cjs")) + " " + lookUp(env, "NODE_OPTIONS"),
		"PYTHONPATH=" + strings.TrimSuffix(dir+separator+lookUp(env, "PYTHONPATH"), separator),
	}
	if opts.Watch {
		settings = append(settings, SocketEnv+"_WATCH=1")
	}
	return settings, os.CopyFS(dir, files)
}

// lookUp returns the last value of a variable.
func lookUp(env []string, name string) string {
	for _, setting := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}
