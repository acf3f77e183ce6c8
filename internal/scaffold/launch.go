package scaffold

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// A usage is what the source of a program, in any language, says about how it is started.
type usage struct {
	// transports are those that it ships; none if that cannot be told.
	transports []profile.Transport
	flags      []flagUse
	// env are the variables that it reads, and words its string constants.
	env, words []string
	// port is one that it listens on whatever it is told.
	port string
	// takesPort says that its first argument is the port.
	takesPort bool
}

type flagUse struct {
	name, preset, help string
	isSwitch           bool
}

// A launch is one way to start a program.
type launch struct {
	Args, Env []string
	// URL is empty for stdio. Seed is the folder that its working folder is a copy of, if any.
	URL, Seed string
}

func (l launch) with(more launch) launch {
	return launch{slices.Concat(l.Args, more.Args), slices.Concat(l.Env, more.Env), cmp.Or(more.URL, l.URL), cmp.Or(more.Seed, l.Seed)}
}

// What programs commonly call things.
var (
	transportWords = map[profile.Transport][]string{
		profile.Stdio: {"stdio"},
		profile.HTTP:  {"http", "streamable-http", "streamable_http", "streamableHttp", "streamable"},
		profile.SSE:   {"sse"},
	}
	// A word that may do more than serve, such as "start" or "run", is never tried.
	servingCommands = []string{"serve", "server", "mcp"}

	transportName = regexp.MustCompile(`(?i)(^|[-_])(transport|transport[-_]type|protocol)$|^(mcp[-_])?mode$`)
	addressName   = regexp.MustCompile(`(?i)^((mcp|http|sse|listen|server|bind)[-_]?)*(addr|address|listen|bind)$`)
	portName      = regexp.MustCompile(`(?i)^((mcp|http|sse|listen|server)[-_]?)*port$`)
	hostName      = regexp.MustCompile(`(?i)^((mcp|http|listen|bind)[-_]?)*host$`)
	localAddress  = regexp.MustCompile(`^(?:localhost|127\.0\.0\.1|0\.0\.0\.0)?:(\d{2,5})$`)
	endpointPath  = regexp.MustCompile(`^(/[\w-]+)+/?$`)
)

const loopback, anyPort = "127.0.0.1", "{port}"

// launches returns the ways in which the program may serve a transport, the likeliest first.
func (u usage) launches(t profile.Transport) (all []launch) {
	places := []launch{{}}
	if t != profile.Stdio {
		places = u.places(t)
	}
	commands := []launch{{}}
	for _, word := range append(slices.Clone(transportWords[t]), servingCommands...) {
		if slices.ContainsFunc(u.words, func(w string) bool { return w == word || strings.HasPrefix(w, word+" [") }) {
			commands = append(commands, launch{Args: []string{word}})
		}
	}
	for _, place := range places {
		for _, command := range commands {
			for _, choice := range u.choices(t) {
				flags := choice.with(place)
				if all = append(all, command.with(flags)); len(command.Args) > 0 && len(flags.Args) > 0 {
					all = append(all, flags.with(command)) // as Go's package flag wants it
				}
			}
		}
	}
	return all
}

// choices returns the ways to pick a transport, of which the last is to say nothing.
func (u usage) choices(t profile.Transport) (choices []launch) {
	if len(u.transports) < 2 {
		return []launch{{}}
	}
	for _, word := range transportWords[t] {
		for _, f := range u.flags {
			switch {
			case transportName.MatchString(f.name) && f.preset == word:
				return []launch{{}}
			case transportName.MatchString(f.name) && slices.Contains(u.words, word):
				choices = append(choices, launch{Args: []string{"--" + f.name, word}})
			case f.name == word && f.isSwitch:
				choices = append(choices, launch{Args: []string{"--" + word}})
			}
		}
		if i := slices.IndexFunc(u.env, transportName.MatchString); i >= 0 && len(choices) == 0 && slices.Contains(u.words, word) {
			choices = append(choices, launch{Env: []string{u.env[i] + "=" + word}})
		}
	}
	return append(choices, launch{})
}

// places returns where the program may listen: on a free port if it can be told one, at each path that it may have.
func (u usage) places(t profile.Transport) (places []launch) {
	listen, port := u.listen(t), anyPort
	if listen.Args == nil && listen.Env == nil {
		port = u.port
		if i := slices.IndexFunc(u.words, localAddress.MatchString); i >= 0 && port == "" {
			port = localAddress.FindStringSubmatch(u.words[i])[1]
		}
	}
	usual := map[profile.Transport]string{profile.HTTP: "/mcp", profile.SSE: "/sse"}[t]
	paths := slices.DeleteFunc(slices.Clone(u.words), func(w string) bool { return !endpointPath.MatchString(w) })
	named := slices.DeleteFunc(slices.Clone(paths), func(w string) bool { return !strings.HasSuffix(strings.TrimSuffix(w, "/"), usual) })
	var seen []string
	for _, path := range slices.Concat(named, []string{usual, "/"}, paths) {
		if !slices.Contains(seen, path) {
			seen = append(seen, path)
			places = append(places, listen.with(launch{URL: "http://" + loopback + ":" + cmp.Or(port, anyPort) + path}))
		}
	}
	return places
}

func (u usage) listen(t profile.Transport) (l launch) {
	flag := func(matches func(string) bool, value string) bool {
		i := slices.IndexFunc(u.flags, func(f flagUse) bool { return !f.isSwitch && matches(f.name) })
		if i >= 0 {
			l.Args = append(l.Args, "--"+u.flags[i].name, value)
		}
		return i >= 0
	}
	env := func(name *regexp.Regexp, value string) bool {
		i := slices.IndexFunc(u.env, name.MatchString)
		if i >= 0 {
			l.Env = append(l.Env, u.env[i]+"="+value)
		}
		return i >= 0
	}
	const address = loopback + ":" + anyPort
	switch {
	case flag(func(name string) bool { return name == string(t) }, address), flag(addressName.MatchString, address):
	case flag(portName.MatchString, anyPort):
		flag(hostName.MatchString, loopback)
	case env(portName, anyPort):
		env(hostName, loopback)
	case !env(addressName, address) && u.takesPort:
		l.Args = []string{anyPort}
	}
	return l
}
