package mcpconfig

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// envSetting takes the name, and the value in one of its four forms. One in quotes may span lines.
	envSetting = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*` +
		`(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|` + "`([^`]*)`" + `|([^"'#\n][^#\n]*)?)[ \t]*(?:#.*)?\n`)
	envComment = regexp.MustCompile(`^[ \t]*(?:#.*)?\n`)
	envEscapes = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`)
)

// readEnvFile reads a .env file. As in VS Code, its values are not expanded.
func readEnvFile(path string) (map[string]string, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	values, text := map[string]string{}, strings.Join(lines, "\n")+"\n"
	for rest := text; rest != ""; {
		read := envComment.FindString(rest)
		if parts := envSetting.FindStringSubmatch(rest); parts != nil {
			read, values[parts[1]] = parts[0], envEscapes.Replace(parts[2])+parts[3]+parts[4]+strings.TrimSpace(parts[5])
		}
		if read == "" {
			return nil, fmt.Errorf("%s:%d: want NAME=value", path, 1+strings.Count(text[:len(text)-len(rest)], "\n"))
		}
		rest = rest[len(read):]
	}
	return values, nil
}
