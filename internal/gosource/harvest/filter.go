package harvest

import (
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"
)

// isWord tells a value that input might equal from prose and format strings.
func isWord(s string, r rank) bool {
	if s == "" || !utf8.ValidString(s) {
		return false
	}
	if r == decisive {
		return len(s) <= 64 && strings.Count(s, " ") <= 4
	}
	return len(s) <= 32 && !strings.ContainsAny(s, " \t\n%")
}

// isHarmless rejects what could send a real handler to another host, out of its
// folder or into a shell. A deny list in the user's code is full of such strings.
func isHarmless(s string) bool {
	s = strings.ToLower(strings.TrimSpace(s))
	return !isHost(s) && !leavesFolder(s) && !isCommand(s)
}

var domains = []string{
	"com", "org", "net", "edu", "gov", "io", "ai", "co", "dev", "app", "cloud", "info", "me", "tech", "xyz",
	"cn", "de", "eu", "fr", "jp", "ru", "uk", "us", "arpa", "corp", "internal", "lan", "local", "svc",
}

func isHost(s string) bool {
	if _, rest, ok := strings.Cut(s, "://"); ok {
		return rest != ""
	}
	s, _, _ = strings.Cut(s, "/")
	if _, err := netip.ParseAddr(strings.Trim(s, "[]")); err == nil {
		return true
	}
	if i := strings.LastIndexByte(s, ':'); i >= 0 {
		if port := s[i+1:]; port != "" && strings.Trim(port, "0123456789") == "" {
			return true
		}
		s = s[:i]
	}
	labels := strings.Split(strings.TrimSuffix(s, "."), ".")
	last := labels[len(labels)-1]
	return last == "localhost" || len(labels) > 1 && slices.Contains(domains, last)
}

func leavesFolder(s string) bool {
	s = strings.ReplaceAll(s, `\`, "/")
	return strings.HasPrefix(s, "/") || strings.HasPrefix(s, "~") || strings.Contains(s, ":/") && !strings.HasSuffix(s, "://") ||
		slices.Contains(strings.Split(s, "/"), "..")
}

var commands = []string{"rm", "dd", "sudo", "kill", "killall", "mkfs", "halt", "reboot", "poweroff", "shutdown"}

func isCommand(s string) bool {
	first, _, _ := strings.Cut(s, " ")
	return len(s) > 1 && strings.ContainsAny(s, ";|&`$<>") ||
		strings.Contains(s, " -") || strings.Contains(s, " /") || slices.Contains(commands, first)
}
