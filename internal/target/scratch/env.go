package scratch

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// pathEnv holds the folder's path even if the user gives HOME another value.
const pathEnv = "MCPFUZZ_SCRATCH"

// Env returns the settings that move a process's home and temporary files into f.
func (f Folder) Env() []string {
	inside := [][2]string{
		{pathEnv, ""}, {"HOME", ""}, {"TMPDIR", tempName}, {"XDG_RUNTIME_DIR", tempName}, {"XDG_CACHE_HOME", ".cache"},
		{"XDG_CONFIG_HOME", ".config"}, {"XDG_DATA_HOME", ".local/share"}, {"XDG_STATE_HOME", ".local/state"},
	}
	if runtime.GOOS == "windows" {
		inside = append(inside, [][2]string{
			{"USERPROFILE", ""}, {"TEMP", tempName}, {"TMP", tempName}, {"APPDATA", "AppData/Roaming"}, {"LOCALAPPDATA", "AppData/Local"},
		}...)
	}
	env := append(toolchainEnv(), parentEnv+"="+parent())
	for _, variable := range inside {
		env = append(env, variable[0]+"="+filepath.Join(string(f), variable[1]))
	}
	return env
}

// toolchainEnv points launchers and version managers to what they have installed in the user's real home.
// Without it each start would download or compile everything again.
func toolchainEnv() (env []string) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	cache, _ := os.UserCacheDir()
	config, _ := os.UserConfigDir()
	xdg := func(name, usual string) string { return cmp.Or(os.Getenv(name), filepath.Join(home, usual)) }
	xdgCache, xdgConfig, xdgData := xdg("XDG_CACHE_HOME", ".cache"), xdg("XDG_CONFIG_HOME", ".config"), xdg("XDG_DATA_HOME", ".local/share")
	for _, place := range []struct{ name, base, path string }{
		{"GOPATH", home, "go"}, {"GOCACHE", cache, "go-build"}, {"GOENV", config, "go/env"},
		{"NPM_CONFIG_CACHE", home, ".npm"}, {"NPM_CONFIG_USERCONFIG", home, ".npmrc"}, {"VOLTA_HOME", home, ".volta"},
		{"UV_CACHE_DIR", xdgCache, "uv"}, {"UV_PYTHON_INSTALL_DIR", xdgData, "uv/python"}, {"UV_TOOL_DIR", xdgData, "uv/tools"},
		{"PYENV_ROOT", home, ".pyenv"}, {"PYTHONUSERBASE", home, ".local"},
		{"RUSTUP_HOME", home, ".rustup"}, {"CARGO_HOME", home, ".cargo"},
		{"ASDF_DATA_DIR", home, ".asdf"}, {"MISE_DATA_DIR", xdgData, "mise"}, {"MISE_CONFIG_DIR", xdgConfig, "mise"},
	} {
		// npm reads its variables in either case.
		given := os.Getenv(place.name) != "" || os.Getenv(strings.ToLower(place.name)) != ""
		if path := filepath.Join(place.base, place.path); !given && exists(path) {
			env = append(env, place.name+"="+path)
		}
	}
	return env
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
