package scratch

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Command rewrites a command that the user wrote for the folder dir, so that it runs in f, a copy of s.
// env holds the user's own settings. The result has all that is to be added to the environment.
func (s *Seed) Command(f Folder, dir string, args, env []string) (newArgs, newEnv []string) {
	dir = resolve(dir)
	args = slices.Clone(args)
	program := strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0]))
	if own := filepath.Join(dir, args[0]); hasSeparator(args[0]) && !filepath.IsAbs(args[0]) && exists(own) {
		args[0] = own
	}
	for i := 1; i < len(args); i++ {
		isModule := args[i-1] == "-m"
		if flag, value, joined := strings.Cut(args[i], "="); joined && strings.HasPrefix(flag, "-") {
			args[i] = flag + "=" + s.locate(dir, value)
		} else if !isModule {
			args[i] = s.locate(dir, args[i])
		}
	}
	args, env = keepProject(program, dir, args, env)
	return f.fill(args), append(append(f.Env(), "PWD="+string(f)), f.fill(env)...)
}

func (f Folder) fill(words []string) (filled []string) {
	for _, word := range words {
		filled = append(filled, strings.ReplaceAll(word, Mark, string(f)))
	}
	return filled
}

func hasSeparator(word string) bool { return strings.Contains(filepath.ToSlash(word), "/") }

// locate returns what an argument has to be for it to name the same file, or else its copy.
func (s *Seed) locate(dir, arg string) string {
	path := arg
	if !filepath.IsAbs(arg) {
		copied := s.dir != "" && filepath.IsLocal(arg) && exists(filepath.Join(s.dir, arg))
		if copied || filepath.Clean(arg) == "." {
			return arg
		}
		path = filepath.Join(dir, arg)
	}
	// A bare word such as "run" is more likely a subcommand than the folder of that name.
	info, err := os.Stat(path)
	if err != nil || info.IsDir() && !hasSeparator(arg) && resolve(path) != s.dir {
		return arg
	}
	if rel, ok := s.inside(resolve(path)); ok {
		return filepath.Join(Mark, rel)
	}
	return path
}

// keepProject tells a launcher that looks for its project in the working folder to look in dir.
func keepProject(program, dir string, args, env []string) (newArgs, newEnv []string) {
	switch {
	case program == "npx" && exists(filepath.Join(dir, "node_modules")):
		args = slices.Insert(args, 1, "--prefix="+dir)
	case program == "go" && len(args) > 1 && args[1] == "run" && runtime.GOOS != "windows":
		args = slices.Insert(args, 2, "-C", dir, "-exec", `sh -c 'cd "$`+pathEnv+`" && exec "$@"' sh`)
	case program == "uv" && exists(filepath.Join(dir, "pyproject.toml")):
		env = append([]string{"UV_PROJECT=" + dir}, env...)
	}
	if slices.Contains(args, "-m") {
		paths := os.Getenv("PYTHONPATH")
		for _, setting := range env {
			if value, ok := strings.CutPrefix(setting, "PYTHONPATH="); ok {
				paths = value
			}
		}
		env = append(slices.Clip(env), "PYTHONPATH="+strings.Join(append(filepath.SplitList(paths), dir), string(os.PathListSeparator)))
	}
	return args, env
}
