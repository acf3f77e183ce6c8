package control

import (
	"os"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/secret"
)

// WithoutSecrets returns environment settings that empty the inherited variables with secrets in them:
// those that hold a credential, and those whose value one of the given functions would hide.
func WithoutSecrets(hide ...func(string) string) (env []string) {
	var inherited secret.Set
	inherited.AddInherited(os.Environ())
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		hidden := inherited.Hide(value)
		for _, more := range hide {
			hidden = more(hidden)
		}
		if hidden != value && !strings.EqualFold(name, "PATH") {
			env = append(env, name+"=")
		}
	}
	return env
}
