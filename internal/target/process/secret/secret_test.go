package secret_test

import (
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/secret"
)

func TestHide(t *testing.T) {
	var s secret.Set
	s.Add("Authorization", "Bearer tok-123")
	s.Add("DEBUG", "true")
	s.Add("DATABASE", "postgres://app:hunter2@db.invalid/x")
	s.Add("ANY", `a"long/value`)
	s.AddURL("http://127.0.0.1:{port}/k/0123456789abcdefghij/mcp?key=p%2Bqrs&v=2")
	s.AddArgs([]string{"server", "--api-key", "k-one", "--token=k-two", "--header", "X-Key: k-three", "--no-auth", "--verbose"})
	s.AddInherited([]string{"CLOUD_TOKEN=inherited-one", "PWD=/home/somebody", "MONKEY=not-a-secret"})
	for text, want := range map[string]string{
		"got tok-123 and hunter2":         "got REDACTED and REDACTED",
		`{"a":"a\"long/value"}`:           `{"a":"REDACTED"}`,
		"?key=p%2Bqrs&v=2, p+qrs":         "?key=REDACTED&v=2, REDACTED",
		"/k/0123456789abcdefghij/mcp":     "/k/REDACTED/mcp",
		"/k/0123456789… (300 bytes)":      "/k/REDACTED… (300 bytes)",
		"k-one k-two k-three":             "REDACTED REDACTED REDACTED",
		"inherited-one":                   "REDACTED",
		"true --verbose not-a-secret app": "true --verbose not-a-secret app",
		"/home/somebody":                  "/home/somebody",
	} {
		if got := s.Hide(text); got != want {
			t.Errorf("Hide(%q) = %q, want %q", text, got, want)
		}
	}
}
