package process

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// detect settles the transport as the specification has clients do: Streamable HTTP
// unless that is refused, and a GET names an endpoint.
func (s *Site) detect(ctx context.Context) error {
	switch u, _ := s.address("1"); {
	case s.URL == "":
		s.Transport = profile.Stdio
		return nil
	case s.Transport != "":
		return nil
	case s.Proxy && strings.HasSuffix(u.Path, "/sse"): // a proxy answers nothing without its upstream
		s.Transport = profile.SSE
		return nil
	}
	if s.Transport = profile.HTTP; s.Proxy {
		return nil
	}
	r := s.NewRunner()
	defer r.Close()
	try := func(transport profile.Transport) (Played, error) {
		p := s.Base()
		p.Transport, p.Revisions = transport, nil
		c := &testcase.Case{Target: schema.Server, Revision: schema.Rev20251125}
		return r.Play(ctx, p, Job{Job: trial.Job{Case: c, Quick: true}}, nil)
	}
	played, err := try(profile.HTTP)
	if err != nil || played.Revision != "" || len(played.Run.Main().Streams) == 0 {
		return err
	}
	switch first := played.Run.Main().Streams[0]; first.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("the server answers HTTP %d: %s", first.Status, giveToken)
	case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return fmt.Errorf("the server redirects to %s, and mcpfuzz follows no redirect: give that as the URL", first.Response.Get("Location"))
	}
	if played, err = try(profile.SSE); err == nil && played.Revision != "" {
		s.Transport = profile.SSE
	}
	return err
}
