package schema

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// programs are refused as the first word of a string.
	programs = wordSet(`
		sh bash zsh dash ksh csh fish cmd powershell pwsh sudo su doas eval exec env xargs nohup busybox
		python python2 python3 perl ruby node php npm npx pip uvx make git docker kubectl apt apt-get
		rm rmdir mv cp dd ln mkdir mkfs shred chmod chown mount umount tee tar sed awk vi vim crontab
		kill pkill killall reboot shutdown halt poweroff systemctl passwd
		curl wget ssh scp nc ncat telnet ftp rsync nmap ls cat echo pwd whoami uname printenv ps`)

	// verbs are ordinary words alone, and commands when more follows.
	verbs = wordSet(`
		find touch sleep yes go source open start del erase format truncate unlink install service init
		ping dig host head tail grep cd export set test drop delete alter update insert`)

	// extensions end file names, and are not top-level domains.
	extensions = wordSet("txt json yaml yml toml xml html csv log png jpg jpeg gif svg pdf wav go js ts")

	// networkSchemes reach out even when no "//" follows them.
	networkSchemes = wordSet("http https ws wss ftp file ssh unix tcp udp mailto javascript")

	documentation = []netip.Prefix{
		netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("198.51.100.0/24"),
		netip.MustParsePrefix("203.0.113.0/24"), netip.MustParsePrefix("2001:db8::/32"),
	}
)

// safe reports whether s may be handed to a real tool, whatever the tool takes it for.
func safe(s string) bool {
	plain := true
	for i := 0; i < len(s) && plain; i++ {
		plain = isLetter(s[i]) || isDigit(s[i]) || s[i] == '_'
	}
	if !plain && !utf8.ValidString(s) {
		return false
	}
	s = strings.ToLower(s)
	if strings.Contains(s, "localhost") {
		return false
	}
	if plain {
		return !programs[s]
	}
	// A line break ends a command, so nothing may follow one.
	if strings.ContainsAny(s, "`$;|&<>") || strings.ContainsAny(strings.TrimRight(s, "\r\n"), "\r\n") {
		return false
	}
	// Some parsers drop control characters, which joins what they had parted.
	if joined := strings.Join(strings.FieldsFunc(s, unicode.IsControl), ""); joined != s && !safe(joined) {
		return false
	}
	for _, climb := range []string{"..", "%2e", "%2f", "%5c"} {
		if strings.Contains(s, climb) {
			return false
		}
	}
	fields := strings.FieldsFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`"'(),=`, r)
	})
	if len(fields) > 0 && (programs[fields[0]] || verbs[fields[0]] && len(fields) > 1) {
		return false
	}
	return !slices.ContainsFunc(fields, func(field string) bool { return !safeField(field) })
}

// safeField judges one word, in lower case, as an option, a path, a URL and a host.
func safeField(s string) bool {
	if option := strings.TrimLeft(s, "-"); option != s && option != "" && isLetter(option[0]) {
		return false
	}
	if strings.IndexByte(`/\~`, s[0]) >= 0 || strings.HasPrefix(s, "./") {
		return false
	}
	if scheme, rest, ok := strings.Cut(s, "://"); ok {
		end := strings.IndexAny(rest+"/", `/?#\`)
		authority, path := rest[:end], rest[end:]
		return safeHost(authority[strings.LastIndexByte(authority, '@')+1:]) &&
			!strings.Contains(path, "//") && (path == "" || !strings.HasSuffix(scheme, "file"))
	}
	if scheme, _, ok := strings.Cut(s, ":"); ok && networkSchemes[scheme] || strings.Contains(s, ":/") || strings.Contains(s, `:\`) {
		return false
	}
	if _, host, ok := strings.Cut(s, "@"); ok {
		return safeHost(host)
	}
	if strings.Contains(s, "::") || strings.Count(s, ":") >= 7 {
		return safeHost(s)
	}
	if host, port, ok := strings.Cut(s, ":"); ok && len(port) > 1 && numeric(port) && (host == "" || isLetter(host[0])) {
		return safeHost(s)
	}
	endsName := func(r rune) bool { return r != '.' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for name := range strings.FieldsFuncSeq(s, endsName) {
		if namesHost(strings.Trim(name, ".")) && !safeHost(name) {
			return false
		}
	}
	return true
}

func numeric(s string) bool { return strings.Trim(s, "0123456789.") == "" }

// namesHost reports whether a dotted name is more likely a host than a number,
// a version or a file.
func namesHost(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	if dot < 0 {
		return false
	}
	if last := name[dot+1:]; !isDigit(last[0]) {
		return len(last) > 1 && !extensions[last]
	}
	return strings.Count(name, ".") >= 3 || strings.HasPrefix(name, "127.") || strings.HasPrefix(name, "0x")
}

// safeHost reports whether a host in lower case, with or without a port, leads nowhere.
func safeHost(host string) bool {
	addr, err := netip.ParseAddr(strings.Trim(host, "[]"))
	if colon := strings.LastIndexByte(host, ':'); err != nil && colon >= 0 && numeric(host[colon+1:]) {
		host = host[:colon]
		addr, err = netip.ParseAddr(strings.Trim(host, "[]"))
	}
	if err != nil {
		return strings.HasSuffix(host, ".invalid") && !strings.ContainsAny(host, `/\?#:@ ,`)
	}
	return slices.ContainsFunc(documentation, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// safeValue applies the bar to every string in a decoded value of format f.
func safeValue(v any, f *format) bool {
	switch v := v.(type) {
	case string:
		return f.tolerates(v)
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !safeValue(item, f) })
	case tree:
		for name, member := range v {
			if !safe(name) || !safeValue(member, formats[formatByName(name)]) {
				return false
			}
		}
	}
	return true
}

var (
	hostInText = regexp.MustCompile(`(://|@)[^/?#]*|^[^/@:]+\.[a-zA-Z]{2,}$`)
	ipv4InText = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+`)
)

// underInvalid swaps the host in a string made from a pattern for a harmless
// one, which the pattern may well allow too.
func underInvalid(s string) string {
	if ipv4InText.MatchString(s) {
		return ipv4InText.ReplaceAllString(s, "192.0.2.1")
	}
	return hostInText.ReplaceAllString(s, "${1}a.invalid")
}
