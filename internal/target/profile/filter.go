package profile

import "slices"

// A ToolFilter is a host's choice among a server's tools, from its config file. Only is nil if it keeps all but those in Except.
type ToolFilter struct {
	Only, Except []string
}

// excludes lets a tool's exact name in Allowed override the filter, and no pattern.
func (p *Profile) excludes(name string) bool {
	hidden := slices.Contains(p.Filter.Except, name) || p.Filter.Only != nil && !slices.Contains(p.Filter.Only, name)
	return hidden && !slices.Contains(p.Allowed, name)
}

// Excluded returns the names of the listed tools that the filter bars.
func (p *Profile) Excluded() (names []string) {
	for _, t := range p.Tools {
		if p.excludes(t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// MayCallAll reports whether no tool is barred, whatever its name.
func (p *Profile) MayCallAll() bool {
	return slices.Contains(p.Allowed, "*") && p.Filter.Only == nil && len(p.Filter.Except) == 0
}
