package mcpconfig

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// variables fills in the references in a file's values.
type variables struct {
	workspace string
	inputs    []input
	// literal is for Codex, which has no references, and bare for Gemini CLI, which also has $NAME.
	literal, bare bool

	// secrets are the values that were taken from the environment, and err is the first reference that had none.
	secrets []string
	err     error
}

// An input is a value that VS Code asks its user for.
type input struct {
	ID      string
	Default *scalar
}

var (
	reference = regexp.MustCompile(`\$\{(?:env:)?([^}]*?)(:-[^}]*)?\}|\$([A-Za-z_]\w*)`)
	notInName = regexp.MustCompile(`\W`)
)

func (v *variables) expand(text string) string {
	if v.literal {
		return text
	}
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		parts := reference.FindStringSubmatch(found)
		if parts[3] == "" {
			return v.braced(parts[1], parts[2])
		}
		if !v.bare {
			return found
		}
		if value, set := v.lookup(parts[3]); set {
			return value
		}
		if found == text { // within other text it may be a shell's variable, or part of a password
			v.missing(parts[3])
		}
		return found
	})
}

// braced returns the value of ${name}. fallback is empty, or ":-" and a default.
func (v *variables) braced(name, fallback string) string {
	switch name {
	case "workspaceFolder", "workspaceRoot", "extensionPath":
		return v.workspace
	case "workspaceFolderBasename":
		return filepath.Base(v.workspace)
	case "pathSeparator", "/":
		return string(filepath.Separator)
	case "userHome":
		home, err := os.UserHomeDir()
		v.err = cmp.Or(v.err, err)
		return home
	}
	if id, ok := strings.CutPrefix(name, "input:"); ok {
		return v.input(id)
	}
	if os.Getenv(name) == "" && fallback != "" {
		return fallback[len(":-"):]
	}
	value, set := v.lookup(name)
	if !set {
		v.missing(name)
	}
	return value
}

func (v *variables) input(id string) string {
	name := "MCPFUZZ_INPUT_" + strings.ToUpper(notInName.ReplaceAllString(id, "_"))
	if value, set := v.lookup(name); set {
		return value
	}
	for _, in := range v.inputs {
		if in.ID == id && in.Default != nil {
			return string(*in.Default)
		}
	}
	v.err = cmp.Or(v.err, fmt.Errorf("the editor would ask you for ${input:%s}: put its value in the environment variable %s", id, name))
	return ""
}

func (v *variables) lookup(name string) (value string, set bool) {
	if value, set = os.LookupEnv(name); set {
		v.secrets = append(v.secrets, value)
	}
	return value, set
}

func (v *variables) missing(name string) {
	v.err = cmp.Or(v.err, fmt.Errorf("%s is not set in the environment", name))
}
