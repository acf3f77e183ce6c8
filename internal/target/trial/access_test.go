package trial_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestSecondUserIsLearned(t *testing.T) {
	server := fixture.Server{Intercept: func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if token := r.Header.Get("Authorization"); token != "Bearer first" && token != "Bearer second" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}}
	for _, tc := range []struct {
		second  http.Header
		want    bool
		problem string
	}{
		{second: nil},
		{second: http.Header{"Authorization": {"Bearer second"}}, want: true},
		{second: http.Header{"Authorization": {"Bearer third"}}, problem: "answers HTTP 401 to the second's"},
		{second: http.Header{"X-User": {"second"}}, problem: "answers HTTP 401 to the second's"}, // it has no part of the first's
		{second: http.Header{"Authorization": {"Bearer first"}, "X-Trace": {"1"}}, problem: "another user"},
	} {
		code := &inproc.Code{
			Transport: profile.HTTP, Path: "/mcp", Handler: server.HTTPHandler,
			Header: http.Header{"Authorization": {"Bearer first"}}, SecondHeader: tc.second,
		}
		base := &profile.Profile{Side: schema.Server, Transport: profile.HTTP}
		p, _, err := trial.Learn(t.Context(), &inproc.Executor{Target: code, T: t, Unhurried: true}, base)
		switch {
		case (err != nil) != (tc.problem != "") || err != nil && !strings.Contains(err.Error(), tc.problem):
			t.Errorf("%v: got the error %v, want %q", tc.second, err, tc.problem)
		case err == nil && p.SecondUser != tc.want:
			t.Errorf("%v: SecondUser is %v", tc.second, p.SecondUser)
		}
	}
}
