// Package process runs cases against a command or a URL, on the real clock.
// The target may be a server, a client or a proxy, in any language.
package process

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/secret"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/signin"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/sandbox"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
	"github.com/mcpfuzz/mcpfuzz/internal/text/textsafe"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/schema"
)

// Placeholders in a target's URL, arguments and environment.
const (
	portMark   = "{port}"   // a free port, another for each process
	serverMark = "{server}" // the URL or executable of the server that the peer plays
)

// An Options says what to test.
type Options struct {
	// Name defaults to the URL or the command.
	Name    string
	Command child.Command
	// URL is where a server or proxy is reached, if not on stdio. Transport is its kind, or empty to detect that.
	URL       string
	Transport profile.Transport
	Header    http.Header
	// SecondHeader is what a second user sends in place of Header.
	SecondHeader http.Header
	SignIn       signin.Options
	// Upstream is set for a client or a proxy: it is how the peer serves it.
	Upstream profile.Transport
	Proxy    bool

	// Tools, Filter, Revisions and Deadline are as in profile.Profile.
	Tools     []string
	Filter    profile.ToolFilter
	Revisions []schema.Revision
	Deadline  time.Duration
	Schema    *schema.Protocol
	// Rate limits the messages per second, if it is set.
	Rate        float64
	AllowRemote bool
	// Alone says that two processes of the command cannot run at once.
	Alone bool
	// NoCoverage keeps agents out of its processes.
	NoCoverage bool
	// Unguided has agents count lines, and keeps their edges from the search.
	Unguided bool
	// CoverPackages are installed packages of Node or Python that count as the user's code.
	CoverPackages []string
	// Secrets are hidden, besides those in the headers, the environment, the URL and the arguments.
	Secrets []string
}

// Check reports what is wrong with the description, without starting anything.
func (t *Options) Check() error {
	args := t.Command.Args
	switch err := t.checkCredentials(); {
	case err != nil:
		return err
	case len(args) == 0 && (t.URL == "" || t.Upstream != ""):
		return errors.New("the command is missing: give it after --")
	case t.URL != "" && t.Upstream != "" && !t.Proxy:
		return errors.New("a client has no --url: it is given the address of mcpfuzz")
	case t.URL == "" && (len(t.Header) > 0 || t.Transport != ""):
		return errors.New("--header and --transport need a URL")
	case len(args) == 0 && len(t.Command.Env) > 0:
		return errors.New("--env needs a command")
	case len(args) == 0 && (t.Command.Sandbox || t.Command.Scratch != nil):
		return errors.New("--scratch and --sandbox need a command: a server that is already running cannot be confined")
	case len(args) == 0 && strings.Contains(t.URL, portMark):
		return errors.New(portMark + " needs a command that listens on it")
	case strings.Contains(t.URL, portMark) && !t.mentions(portMark):
		return errors.New("the URL has " + portMark + ", so the command or its environment needs it too")
	case t.URL == "":
		return nil
	}
	u, err := t.address("1")
	if err == nil && t.Command.Sandbox && !loopback(u.Hostname()) {
		return fmt.Errorf("%s is not a loopback host, and --sandbox cuts the network", u.Hostname())
	}
	if err == nil && !t.AllowRemote && !loopback(u.Hostname()) {
		return fmt.Errorf("%s is not a loopback host. Fuzzing can harm a server: add --allow-remote if this one is yours to test", u.Hostname())
	}
	return err
}

// loopback goes by the name alone: a look-up would already be traffic to somebody.
func loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (t *Options) address(port string) (*url.URL, error) {
	u, err := url.Parse(strings.ReplaceAll(t.URL, portMark, port))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		// It is not quoted, since what is secret in it cannot be told.
		return nil, errors.New("bad URL: want one such as http://127.0.0.1:8000/mcp")
	}
	return u, nil
}

// Side returns the side whose cases the target takes. A proxy is a client to the peer.
func (t *Options) Side() schema.Side {
	if t.Upstream != "" {
		return schema.Client
	}
	return schema.Server
}

// UsesNetwork reports whether the peer and the target meet over TCP.
func (t *Options) UsesNetwork() bool {
	return t.URL != "" || t.Upstream != "" && t.Upstream != profile.Stdio
}

func (t *Options) mentions(mark string) bool {
	return slices.ContainsFunc(slices.Concat(t.Command.Args, t.Command.Env), func(s string) bool { return strings.Contains(s, mark) })
}

// command fills in the placeholders. The server goes last if it has no place of its own.
func (t *Options) command(port, server string) child.Command {
	fill := func(words []string) (filled []string) {
		for _, word := range words {
			filled = append(filled, strings.NewReplacer(portMark, port, serverMark, server).Replace(word))
		}
		return filled
	}
	c := t.Command
	c.Args, c.Env, c.Chatty = fill(c.Args), fill(c.Env), t.URL != ""
	c.Loopback = t.UsesNetwork()
	if server != "" && !t.mentions(serverMark) {
		c.Args = append(c.Args, server)
	}
	return c
}

// A Site is a target and what all its runners share. It must be closed, after them.
type Site struct {
	Options
	secrets  secret.Set
	limit    limiter
	coverage coverage
	// Runners take turns on the shared executor, unless each can have processes of its own side by side.
	shared     executor
	turns      *semaphore.Weighted
	sideBySide bool
	// reusable is set once a client has said that its process can be kept.
	reusable atomic.Bool
	// signsIn is set if the user has asked for that, or once the server has.
	signsIn atomic.Bool
	issuer  signin.Client
}

// Open checks a target, and finds out its transport.
func Open(ctx context.Context, t Options) (*Site, error) {
	if err := t.Check(); err != nil {
		return nil, err
	}
	if t.Command.Scratch == nil && (t.Command.Sandbox || t.mentions(scratch.Mark)) {
		t.Command.Scratch = &scratch.Seed{}
	}
	if t.Command.Sandbox {
		if err := sandbox.Check(); err != nil {
			return nil, err
		}
	}
	s := &Site{Options: t}
	s.limit.setRate(t.Rate)
	s.collectSecrets()
	s.issuer.Options, s.issuer.Header, s.issuer.Hide = t.SignIn, s.Header, s.hideToken
	s.signsIn.Store(t.SignIn.Given())
	if s.Name == "" {
		s.Name = textsafe.Line(s.Hide(s.defaultName()))
	}
	if args := t.Command.Args; len(args) > 0 && filepath.Base(args[0]) == args[0] {
		if _, err := exec.LookPath(args[0]); err != nil {
			return nil, s.hideError(err)
		}
	}
	s.shared, s.turns = s.newExecutor(), semaphore.NewWeighted(allTurns)
	s.sideBySide = s.Upstream != "" && !s.Alone && !s.fixedPort()
	if err := s.detect(ctx); err != nil {
		s.Close()
		return nil, s.hideError(err)
	}
	return s, nil
}

func (s *Site) collectSecrets() {
	s.Header = s.Header.Clone()
	if u, err := s.address("1"); err == nil && u.User != nil && s.Header.Get("Authorization") == "" {
		password, _ := u.User.Password()
		if s.Header == nil {
			s.Header = http.Header{}
		}
		s.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
	}
	for user, header := range []http.Header{s.Header, s.SecondHeader} {
		s.secrets.AddHeader(header)
		s.hideToken(transcript.BearerToken(header))
		s.secrets.Add("secret", s.SignIn.Accounts[user].Secret)
	}
	for _, setting := range s.Command.Env {
		name, value, _ := strings.Cut(setting, "=")
		s.secrets.Add(name, value)
	}
	for _, value := range s.Secrets {
		s.secrets.Add("", value)
	}
	s.secrets.AddInherited(os.Environ()) // a tool may return its environment
	s.secrets.AddURL(s.URL)
	s.secrets.AddArgs(s.Command.Args)
}

// defaultName has no folders, port or query, since a baseline goes by it on other machines.
func (s *Site) defaultName() string {
	if len(s.Command.Args) == 0 {
		u, _ := s.address("") // Check has parsed it
		return u.Hostname() + u.Path
	}
	var words []string
	for _, arg := range s.Command.Args {
		if arg = s.Hide(arg); len(words) < 5 && arg != "" && !strings.ContainsAny(arg, " \n{:") && strings.Trim(arg, "0123456789") != "" {
			words = append(words, filepath.Base(arg))
		}
	}
	if len(words) == 0 {
		return filepath.Base(s.Command.Args[0])
	}
	return strings.Join(words, " ")
}

// Base returns what is known before anything is learned.
func (s *Site) Base() *profile.Profile {
	p := &profile.Profile{
		Side: s.Side(), Transport: cmp.Or(s.Upstream, s.Transport), Allowed: s.Tools, Filter: s.Filter, Revisions: s.Revisions,
		RealClock: "the target is another process", Relays: s.Proxy, Deadline: s.Deadline,
	}
	if seed := s.Command.Scratch; seed != nil {
		p.Scratch, p.Files = true, seed.Files()
	}
	return p
}

// Serial reports whether cases are best played one at a time: because they must be, to
// keep to a rate, or because a death could not be traced in a server that we cannot restart.
func (s *Site) Serial() bool {
	return s.Alone || s.Proxy && s.fixedPort() || s.Rate > 0 || len(s.Command.Args) == 0
}

func (t *Options) fixedPort() bool { return t.URL != "" && !strings.Contains(t.URL, portMark) }

// Close ends what is left of the target.
func (s *Site) Close() {
	s.shared.close()
	child.Sweep()
}
