package mcpconfig

import (
	"fmt"

	"github.com/mcpfuzz/mcpfuzz/internal/text/tomlfile"
)

// readCodex reads the [mcp_servers.NAME] tables of Codex's config.toml.
func readCodex(path string) (*config, error) {
	top, err := tomlfile.Read(path)
	if err != nil {
		return nil, err
	}
	c := &config{servers: map[string]entry{}, variables: variables{literal: true}}
	return c, eachMember(top, func(section tomlfile.Value) error {
		if section.Key != "mcp_servers" {
			return nil
		}
		return eachMember(section, func(server tomlfile.Value) error {
			e := entry{Env: map[string]*scalar{}, Headers: map[string]*scalar{}}
			err := eachMember(server, e.setCodexKey)
			c.servers[server.Key] = e
			return err
		})
	})
}

// setCodexKey passes over the keys that concern only the host. That includes env_vars, since a command inherits every variable.
func (e *entry) setCodexKey(v tomlfile.Value) (err error) {
	switch v.Key {
	case "command":
		e.Command, err = tomlText[string](v)
	case "cwd":
		e.Cwd, err = tomlText[string](v)
	case "url":
		e.URL, err = tomlText[string](v)
	case "args":
		e.Args, err = tomlList[scalar](v)
	case "enabled_tools":
		e.IncludeTools, err = tomlList[string](v)
	case "disabled_tools":
		e.ExcludeTools, err = tomlList[string](v)
	case "env":
		err = tomlTable(v, e.Env)
	case "http_headers":
		err = tomlTable(v, e.Headers)
	case "env_http_headers":
		err = eachMember(v, func(header tomlfile.Value) error {
			return e.addHeaderVariable(headerVariable{header: header.Key}, header)
		})
	case "bearer_token_env_var":
		err = e.addHeaderVariable(headerVariable{header: "Authorization", prefix: "Bearer ", required: true}, v)
	case "enabled":
		enabled, ok := v.Data.(bool)
		if e.Disabled = !enabled; !ok {
			err = v.Mistyped("true or false")
		}
	}
	return err
}

func (e *entry) addHeaderVariable(h headerVariable, name tomlfile.Value) (err error) {
	h.variable, err = tomlText[string](name)
	e.headerVariables = append(e.headerVariables, h)
	return err
}

func eachMember(table tomlfile.Value, do func(tomlfile.Value) error) error {
	members, err := table.Table("a table")
	for i := 0; err == nil && i < len(members); i++ {
		err = do(members[i])
	}
	return err
}

func tomlText[T ~string](v tomlfile.Value) (T, error) {
	switch v.Data.(type) {
	case string, int64, bool:
		return T(fmt.Sprint(v.Data)), nil
	}
	return "", v.Mistyped("a string")
}

func tomlList[T ~string](v tomlfile.Value) ([]T, error) {
	elements, err := v.List("a list of strings")
	list := make([]T, len(elements))
	for i := 0; err == nil && i < len(elements); i++ {
		list[i], err = tomlText[T](elements[i])
	}
	return list, err
}

func tomlTable(v tomlfile.Value, into map[string]*scalar) error {
	return eachMember(v, func(member tomlfile.Value) error {
		text, err := tomlText[scalar](member)
		into[member.Key] = &text
		return err
	})
}
