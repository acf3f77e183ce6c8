// Package mcpconfig reads the servers in an MCP host's configuration file.
package mcpconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
)

// A Server is one entry: a command, or a URL.
type Server struct {
	Name      string
	Args, Env []string
	// Unset names the variables that the command must not inherit.
	Unset  []string
	Dir    string
	URL    string
	Header http.Header
	// Expanded are the values that came from the environment.
	Expanded []string
	// Sandbox is set if the editor would confine the command.
	Sandbox bool
	// IncludeTools, unless it is nil, names the only tools that the host offers. ExcludeTools names those that it hides.
	IncludeTools, ExcludeTools []string
}

// A config is a file's servers, and what their variables can refer to.
type config struct {
	servers map[string]entry
	// elsewhere gives the folder of each server that belongs to another project.
	elsewhere map[string]string
	variables
}

// An entry is a server as its file has it. A nil value in Env or Headers is a null.
type entry struct {
	Command, Cwd, EnvFile      string
	Args                       []scalar
	Env, Headers               map[string]*scalar
	URL, ServerURL, HTTPURL    string
	Disabled, SandboxEnabled   bool
	IncludeTools, ExcludeTools []string

	// headerVariables are the headers whose values are in the environment.
	headerVariables []headerVariable
}

type headerVariable struct {
	header, prefix, variable string
	required                 bool
}

// Read returns the server of that name, or the only one if name is empty. It leaves out the variables and
// headers that are named in overridden, whose values thus need not be known. No error quotes a value.
func Read(path, name string, overridden ...string) (Server, error) {
	read := readJSON
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		read = readCodex
	}
	c, err := read(path)
	if err != nil {
		return Server{}, err
	}
	if name, err = c.choose(name); err != nil {
		return Server{}, fmt.Errorf("%s: %w", path, err)
	}
	s, err := c.server(name, overridden)
	if err != nil {
		return Server{}, fmt.Errorf("%s: server %q: %w", path, name, err)
	}
	return s, nil
}

func (c *config) choose(name string) (string, error) {
	names := slices.Sorted(maps.Keys(c.servers))
	enabled := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return c.servers[name].Disabled })
	if name == "" && len(enabled) == 1 {
		name = enabled[0]
	}
	if _, ok := c.servers[name]; ok {
		return name, nil
	}
	if name == "" && len(names) == 0 && len(c.elsewhere) > 0 {
		name = slices.Min(slices.Collect(maps.Keys(c.elsewhere)))
	}
	switch {
	case c.elsewhere[name] != "":
		return "", fmt.Errorf("server %q belongs to the project in %s: run mcpfuzz there", name, c.elsewhere[name])
	case len(names) == 0:
		return "", errors.New(`no servers: want {"mcpServers": {"NAME": {"command": ...}}}, or [mcp_servers.NAME] in a .toml file`)
	case name == "":
		return "", fmt.Errorf("choose a server with --server: %s", strings.Join(names, ", "))
	}
	return "", fmt.Errorf("no server %q: it has %s", name, strings.Join(names, ", "))
}

func (c *config) server(name string, overridden []string) (s Server, err error) {
	e := c.servers[name]
	s = Server{Name: name, IncludeTools: e.IncludeTools, ExcludeTools: e.ExcludeTools}
	s.URL, s.Dir = c.expand(cmp.Or(e.HTTPURL, e.URL, e.ServerURL)), c.expand(e.Cwd)
	if e.Command == "" && s.URL == "" && c.err == nil {
		return s, errors.New(`it has neither "command" nor "url"`)
	}
	if s.URL != "" {
		s.Header = c.header(e, overridden)
	}
	if e.Command != "" {
		s.Sandbox = e.SandboxEnabled
		for _, arg := range append([]scalar{scalar(e.Command)}, e.Args...) {
			s.Args = append(s.Args, c.expand(string(arg)))
		}
		s.Env, s.Unset, err = c.environment(e, overridden)
	}
	s.Expanded = c.secrets
	return s, cmp.Or(c.err, err)
}

func (c *config) header(e entry, overridden []string) http.Header {
	header := http.Header{}
	wanted := func(name string) bool {
		return !slices.ContainsFunc(overridden, func(given string) bool { return strings.EqualFold(given, name) })
	}
	for name, value := range e.Headers {
		if value != nil && wanted(name) {
			header.Set(name, c.expand(string(*value)))
		}
	}
	for _, h := range e.headerVariables {
		if !wanted(h.header) {
			continue
		}
		if value, set := c.lookup(h.variable); set {
			header.Set(h.header, h.prefix+value)
		} else if h.required {
			c.missing(h.variable)
		}
	}
	return header
}

// environment lets the entry's own variables override those of its envFile.
func (c *config) environment(e entry, overridden []string) (env, unset []string, err error) {
	values := map[string]string{}
	if e.EnvFile != "" {
		path := c.expand(e.EnvFile)
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.workspace, path)
		}
		if values, err = readEnvFile(path); err != nil {
			return nil, nil, fmt.Errorf("envFile: %w", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		switch delete(values, name); {
		case slices.Contains(overridden, name):
		case e.Env[name] == nil:
			unset = append(unset, name)
		default:
			values[name] = c.expand(string(*e.Env[name]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, unset, nil
}
