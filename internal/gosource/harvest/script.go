package harvest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// Scripts is Constants for source files in JavaScript, TypeScript and Python. It skips files of other kinds.
// It reads tokens and no grammar, which is enough for the few forms in which code tests a value.
func Scripts(paths []string) profile.Constants {
	c := &collector{byName: map[string][]string{}}
	for _, path := range paths {
		lexer := lexers[filepath.Ext(path)]
		if info, err := os.Stat(path); lexer == nil || err != nil || !info.Mode().IsRegular() || info.Size() > largestScript {
			continue
		}
		text, _ := os.ReadFile(path) // fuzzing works without its constants
		newScript(lexer, string(text)).collect(c)
	}
	return profile.Constants{Words: best(c.words, maxWords), Numbers: best(c.numbers, maxNumbers), ByName: c.byName}
}

const (
	largestScript = 4 << 20
	commonTokens  = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\w$]+(?:\.\d+)?|[=!<>]=+|=>|\?\.|\S`
)

var (
	javaScript = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|` + "`(?s:[^`\\\\]|\\\\.)*`|" + commonTokens)
	python     = regexp.MustCompile(`#.*|"""(?s:.*?)"""|'''(?s:.*?)'''|` + commonTokens)
	lexers     = map[string]*regexp.Regexp{
		".js": javaScript, ".cjs": javaScript, ".mjs": javaScript, ".ts": javaScript, ".cts": javaScript, ".mts": javaScript, ".py": python,
	}
	commentStarts = []string{"//", "/*", "#", `"""`, "'''"}
	identifier    = regexp.MustCompile(`^[A-Za-z_$][\w$]*$`)
)

// A script is the tokens of a file, without its comments.
type script struct {
	tokens []string
	// declared holds the tokens at which names in capitals get their values.
	declared map[string]int
}

func newScript(lexer *regexp.Regexp, text string) *script {
	s := &script{declared: map[string]int{}}
	s.tokens = slices.DeleteFunc(lexer.FindAllString(text, -1), func(token string) bool {
		return slices.ContainsFunc(commentStarts, func(start string) bool { return strings.HasPrefix(token, start) })
	})
	for i, token := range s.tokens {
		if s.at(i+1) == "=" && token == strings.ToUpper(token) && identifier.MatchString(token) {
			s.declared[token] = i + 2
		}
	}
	return s
}

func (s *script) at(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i]
}

// literal returns the string or integer at i, or nil.
func (s *script) literal(i int) any {
	token := s.at(i)
	if token == "-" {
		token += s.at(i + 1)
	}
	if n, err := strconv.ParseInt(token, 0, 64); err == nil {
		return n
	}
	if len(token) < 2 || !strings.Contains("\"'`", token[:1]) || strings.Contains(token, "${") {
		return nil
	}
	body := token[1 : len(token)-1]
	if text, err := strconv.Unquote(`"` + body + `"`); err == nil {
		return text
	}
	return body
}

// values returns the literal or the list of literals that starts at i, or that the name at i was declared as.
func (s *script) values(i int) (values []any) {
	if at, ok := s.declared[s.at(i)]; ok {
		i = at
	}
	for slices.Contains([]string{"(", "[", "{", "new", "Set", "frozenset"}, s.at(i)) {
		i++
	}
	list := !slices.Contains([]string{"==", "===", "!=", "!==", "<", "<=", ">", ">="}, s.at(i-1))
	for ; s.literal(i) != nil; i += 2 {
		if values = append(values, s.literal(i)); !list || s.at(i+1) != "," && s.at(i+1) != "|" {
			break
		}
	}
	return values
}

// nameBefore names the operand that ends at i: mode, for each of mode, a.mode, a["mode"], a.get("mode") and mode.lower().
func (s *script) nameBefore(i int) string {
	for s.at(i) == ")" && s.at(i-1) == "(" {
		i -= 4
	}
	if s.at(i) == ")" && s.at(i-2) == "," { // a default
		i -= 2
	} else if s.at(i) != ")" && s.at(i) != "]" {
		i++
	}
	if key, ok := s.literal(i - 1).(string); ok {
		return key
	}
	if name := s.at(i - 1); identifier.MatchString(name) && name != "length" && s.at(i-3) != "len" && s.at(i-2) != "typeof" {
		return name
	}
	return ""
}

// nameAfter names the operand that starts at i.
func (s *script) nameAfter(i int) string {
	for {
		switch next := s.at(i + 1); {
		case next == "." || next == "?.":
			i += 2
		case next == "(" && s.at(i+2) == ")":
			i += 2
		case (next == "[" || next == "(") && s.literal(i+2) != nil:
			i += 3
		default:
			return s.nameBefore(i)
		}
	}
}

// tested returns the constants that the token at i tests a value against, and the name of that value.
func (s *script) tested(i int, switchedOn string) (name string, values []any) {
	switch s.at(i) {
	case "==", "===", "!=", "!==", "<", "<=", ">", ">=":
		if values = s.values(i + 1); values == nil && s.literal(i-1) != nil && s.at(i-2) != "[" {
			return s.nameAfter(i + 1), []any{s.literal(i - 1)}
		}
		return s.nameBefore(i - 1), values
	case "case":
		return switchedOn, s.values(i + 1)
	case "in":
		if s.at(i-1) == "not" {
			return s.nameBefore(i - 2), s.values(i + 1)
		}
		if s.literal(i-1) != nil {
			return s.nameAfter(i + 1), []any{s.literal(i - 1)}
		}
		return s.nameBefore(i - 1), s.values(i + 1)
	case "includes", "has", "startsWith", "endsWith", "startswith", "endswith":
		if values = s.values(i + 1); values != nil {
			return s.nameBefore(i - 2), values
		}
		start := i - 2
		for s.at(i-2) == "]" && start > 0 && s.at(start) != "[" {
			start--
		}
		return s.nameAfter(i + 2), s.values(start)
	}
	return "", nil
}

func (s *script) collect(c *collector) {
	switchedOn, names := "", namer{collector: c}
	for i, token := range s.tokens {
		if !slices.Contains([]string{"from", "import"}, s.at(i-1)) && s.at(i-2) != "require" {
			c.add(s.literal(i), ordinary)
		}
		if token == "switch" {
			switchedOn = s.nameAfter(i + 2)
		} else if token == "match" && s.at(i-1) != "." && identifier.MatchString(s.at(i+1)) {
			switchedOn = s.nameAfter(i + 1)
		}
		name, values := s.tested(i, switchedOn)
		for _, value := range values {
			c.add(value, decisive)
			switch value := value.(type) {
			case string:
				if isWord(value, decisive) && isHarmless(value) {
					names.keep(name, jsontree.Quote(value))
				}
			case int64:
				if names.keep(name, strconv.FormatInt(value, 10)); strings.ContainsAny(token, "<>") {
					names.keep(name, strconv.FormatInt(value-1, 10))
					names.keep(name, strconv.FormatInt(value+1, 10))
				}
			}
		}
	}
}
