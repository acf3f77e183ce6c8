package scaffold

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

func TestLikeliestLaunch(t *testing.T) {
	both := []profile.Transport{profile.Stdio, profile.HTTP}
	transport := flagUse{name: "transport", preset: "http"}
	for name, tt := range map[string]struct {
		usage     usage
		transport profile.Transport
		want      string
	}{
		"plain": {usage{words: []string{"serve"}}, profile.Stdio, ""},
		"not default": {usage{transports: both, flags: []flagUse{transport}, words: []string{"stdio"}}, profile.Stdio,
			"--transport stdio"},
		"switch": {usage{transports: both, flags: []flagUse{{name: "stdio", isSwitch: true}}}, profile.Stdio, "--stdio"},
		"by variable": {usage{transports: both, env: []string{"MCP_TRANSPORT"}, words: []string{"stdio"}}, profile.Stdio,
			"MCP_TRANSPORT=stdio"},
		"default": {usage{transports: both, flags: []flagUse{transport, {name: "port"}}}, profile.HTTP,
			"--port {port} http://127.0.0.1:{port}/mcp"},
		"address flag": {usage{transports: both, flags: []flagUse{{name: "http"}}}, profile.HTTP,
			"--http 127.0.0.1:{port} http://127.0.0.1:{port}/mcp"},
		"port variable": {usage{env: []string{"DB_PORT", "PORT"}, words: []string{"/api/mcp"}}, profile.HTTP,
			"PORT={port} http://127.0.0.1:{port}/api/mcp"},
		"port argument": {usage{takesPort: true}, profile.HTTP, "{port} http://127.0.0.1:{port}/mcp"},
		"fixed port":    {usage{flags: []flagUse{{name: "db-addr"}}, words: []string{":8123"}}, profile.SSE, "http://127.0.0.1:8123/sse"},
	} {
		l := tt.usage.launches(tt.transport)[0]
		if got := strings.TrimSpace(strings.Join(slices.Concat(l.Args, l.Env, []string{l.URL}), " ")); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func TestLaterLaunches(t *testing.T) {
	var got []string
	for _, l := range (usage{flags: []flagUse{{name: "port"}}, words: []string{"server", "/rpc"}}).launches(profile.HTTP) {
		got = append(got, strings.Join(append(l.Args, l.URL), " "))
	}
	for _, want := range []string{"server --port {port} http://127.0.0.1:{port}/mcp", "--port {port} server http://127.0.0.1:{port}/rpc"} {
		if !slices.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
}

func TestOnlyCommandsThatServeAreTried(t *testing.T) {
	var got []string
	for _, l := range (usage{words: []string{"start", "migrate", "serve [flags]", "run"}}).launches(profile.Stdio) {
		got = append(got, l.Args...)
	}
	if !slices.Equal(got, []string{"serve"}) {
		t.Errorf("got %q", got)
	}
}

func TestPlaceholdersAreForWhatIsAskedFor(t *testing.T) {
	s := starter{usage: usage{env: []string{"LOGIN_PASSWORD", "SOME_API_KEY", "LOG_LEVEL"}}}
	for complaint, want := range map[string][]string{
		"SOME_API_KEY is required": {"SOME_API_KEY"},
		"no credentials":           {"LOGIN_PASSWORD", "SOME_API_KEY"},
		"DATABASE_URL is required": nil,
	} {
		if got := s.missingSecrets(errors.New(complaint)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", complaint, got, want)
		}
	}
}
