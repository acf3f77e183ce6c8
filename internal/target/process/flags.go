package process

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/mcpconfig"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/signin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// Flags describe a target in words, on the command line or on a line of a matrix file.
// They are checked by Target and not as they are parsed, where an error would quote a secret.
type Flags struct {
	url, transport, client, proxy string
	config, server                string
	maxMemory, coverage           string
	coverPackages                 []string
	headers, secondHeaders, env   []string
	rate                          float64
	allowRemote                   bool
	signIn                        signin.Options
}

// secretVariables hold the client secrets of the two users. Any user of a machine can read a command line.
var secretVariables = [2]string{"MCPFUZZ_CLIENT_SECRET", "MCPFUZZ_SECOND_CLIENT_SECRET"}

// Add defines the flags.
func (f *Flags) Add(set *pflag.FlagSet) {
	set.StringVar(&f.url, "url", "", "`URL` of an HTTP server or proxy; {port} in it and in the command stands for a free port")
	set.StringVar(&f.transport, "transport", "", "the URL's `kind`, http or sse (default: detected)")
	set.StringVar(&f.client, "client", "", "the command is a client of this `transport`: http, sse or stdio")
	set.StringVar(&f.proxy, "proxy", "", "the command is a proxy, whose upstream has this `transport`: http, sse or stdio")
	set.StringVar(&f.config, "config", "", "take the server from this `file` of an MCP host, such as .mcp.json")
	set.StringVar(&f.server, "server", "", "the server's `name` in the --config file, if that has several")
	set.StringArrayVar(&f.headers, "header", nil, "send this `'Name: value'` to the URL; may be repeated")
	set.StringArrayVar(&f.secondHeaders, "second-header", nil,
		"a second user sends this `'Name: value'` in place of all --header; may be repeated")
	set.StringArrayVar(&f.signIn.Servers, "authorization-server", nil,
		"get tokens from the authorization server at this `URL`; may be repeated")
	set.StringVar(&f.signIn.Accounts[0].ID, "oauth-client", "",
		"get tokens as the client with this `id`, whose secret is in "+secretVariables[0])
	set.StringVar(&f.signIn.Accounts[1].ID, "oauth-second-client", "",
		"the client `id` of a second user, whose secret is in "+secretVariables[1])
	set.StringVar(&f.signIn.Scope, "oauth-scope", "", "ask for these `scopes`, separated by spaces (default: those that the server names)")
	set.StringArrayVar(&f.env, "env", nil, "set `NAME=value` for the command, or treat NAME's value as a secret; may be repeated")
	set.Float64Var(&f.rate, "rate", 0, "send at most this `number` of messages a second")
	set.StringVar(&f.maxMemory, "max-memory", "", "end a command that holds more than this `size`, as a crash; or none (default 1.5GiB)")
	set.StringVar(&f.coverage, "coverage", "", "`use` of a command's code coverage: guide the fuzzer, only report it, or off (default guide)")
	set.StringSliceVar(&f.coverPackages, "cover-packages", nil, "count these installed Node or Python `packages` as your code")
	set.BoolVar(&f.allowRemote, "allow-remote", false, "allow a URL whose host is not loopback")
}

// Given reports whether the flags name a target.
func (f *Flags) Given() bool { return f.url+f.client+f.proxy+f.config+f.server != "" }

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

// Target returns the target that the flags and a command describe. Paths start from dir.
func (f *Flags) Target(dir string, command []string) (Options, error) {
	t := Options{
		URL: f.url, Header: http.Header{}, Transport: profile.Transport(strings.ToLower(f.transport)),
		Upstream: profile.Transport(strings.ToLower(f.client + f.proxy)), Proxy: f.proxy != "", Rate: f.rate, AllowRemote: f.allowRemote,
	}
	maxMemory, err := parseMaxMemory(f.maxMemory)
	t.Command.Args, t.Command.Dir, t.Command.MaxMemory = command, dir, maxMemory
	t.NoCoverage, t.Unguided, t.CoverPackages = f.coverage == "off", f.coverage == "report", f.coverPackages
	switch {
	case err != nil:
		return t, err
	case !slices.Contains([]string{"", "guide", "report", "off"}, f.coverage):
		return t, fmt.Errorf("unknown --coverage %q: want guide, report or off", f.coverage)
	case f.client != "" && f.proxy != "":
		return t, errors.New("give --client or --proxy, not both")
	case !slices.Contains([]profile.Transport{"", profile.HTTP, profile.SSE, profile.Stdio}, t.Upstream):
		return t, fmt.Errorf("unknown transport %q: want http, sse or stdio", t.Upstream)
	case !slices.Contains([]profile.Transport{"", profile.HTTP, profile.SSE}, t.Transport):
		return t, fmt.Errorf("unknown --transport %q: want http or sse", t.Transport)
	case !(f.rate >= 0):
		return t, errors.New("--rate must be above zero")
	case f.config == "" && f.server != "":
		return t, errors.New("--server needs --config")
	case f.config != "" && (len(command) > 0 || f.url != "" || t.Upstream != ""):
		return t, errors.New("--config names the server: leave out the command, --url, --client and --proxy")
	}
	if f.config != "" {
		path := f.config
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		var overridden []string
		for _, setting := range slices.Concat(f.env, f.headers) {
			if end := strings.IndexAny(setting, "=:"); end >= 0 {
				setting = setting[:end]
			}
			overridden = append(overridden, strings.TrimSpace(setting))
		}
		s, err := mcpconfig.Read(path, f.server, overridden...)
		if err != nil {
			return t, err
		}
		t.Name, t.URL, t.Secrets, t.Command.Sandbox = s.Name, s.URL, s.Expanded, s.Sandbox
		t.Command.Unset, t.Filter = s.Unset, profile.ToolFilter{Only: s.IncludeTools, Except: s.ExcludeTools}
		if t.Command.Args, t.Command.Env, t.Command.Dir = s.Args, s.Env, cmp.Or(s.Dir, dir); s.Header != nil {
			t.Header = s.Header
		}
	}
	t.SecondHeader, t.SignIn = http.Header{}, f.signIn
	for user, variable := range secretVariables {
		if account := &t.SignIn.Accounts[user]; account.ID != "" {
			if account.Secret = strings.TrimSpace(os.Getenv(variable)); account.Secret == "" {
				return t, fmt.Errorf("the secret of the client %q is missing: put it in the environment variable %s", account.ID, variable)
			}
		}
	}
	if err := cmp.Or(setHeaders(t.Header, "--header", f.headers), setHeaders(t.SecondHeader, "--second-header", f.secondHeaders)); err != nil {
		return t, err
	}
	for _, setting := range f.env {
		if !strings.Contains(setting, "=") {
			value, set := os.LookupEnv(setting)
			if !set {
				return t, errors.New("bad --env: want NAME=value, or the NAME of a variable that is set")
			}
			setting += "=" + value
		}
		t.Command.Env = append(t.Command.Env, setting)
	}
	return t, t.Check()
}

// setHeaders adds the values of a flag to a header, and checks all of that.
func setHeaders(header http.Header, flag string, lines []string) error {
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return fmt.Errorf("bad %s: want 'Name: value'", flag)
		}
		header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	for name, values := range header {
		if !headerName.MatchString(name) || strings.ContainsAny(values[0], "\r\n\x00") {
			return errors.New("bad header: want 'Name: value', on one line")
		}
	}
	return nil
}
