package jsontree

import (
	"slices"
	"strconv"
	"strings"
)

// A Place is a member of an object or an item of a list.
type Place struct {
	Parent *Value
	Index  int
	// Path is a JSON Pointer without its leading slash.
	Path string
}

// Value returns what stands at the place.
func (p Place) Value() *Value { return p.Parent.Items[p.Index] }

// Replace puts v at the place.
func (p Place) Replace(v *Value) { p.Parent.Items[p.Index] = v }

// Remove takes the place out of its parent.
func (p Place) Remove() {
	p.Parent.Items = slices.Delete(p.Parent.Items, p.Index, p.Index+1)
	if p.Parent.Kind == Object {
		p.Parent.Keys = slices.Delete(p.Parent.Keys, p.Index, p.Index+1)
	}
}

var (
	escapeSegment   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeSegment = strings.NewReplacer("~1", "/", "~0", "~")
)

// Places lists everything inside v, parents before their children.
func (v *Value) Places() []Place { return v.appendPlaces(nil, "") }

func (v *Value) appendPlaces(places []Place, prefix string) []Place {
	for i, item := range v.Items {
		segment := strconv.Itoa(i)
		if v.Kind == Object {
			segment = escapeSegment.Replace(v.Keys[i])
		}
		places = append(places, Place{v, i, prefix + segment})
		places = item.appendPlaces(places, prefix+segment+"/")
	}
	return places
}

// Find returns the place at path. With create, it adds missing members as empty objects.
func (v *Value) Find(path string, create bool) (Place, bool) {
	place := Place{Path: path}
	for segment := range strings.SplitSeq(path, "/") {
		segment = unescapeSegment.Replace(segment)
		i := slices.Index(v.Keys, segment)
		if n, err := strconv.Atoi(segment); v.Kind == Array && err == nil && n < len(v.Items) {
			i = n
		}
		if i < 0 && create && v.Kind == Object {
			i = len(v.Items)
			v.Add(segment, &Value{Kind: Object})
		}
		if i < 0 {
			return Place{}, false
		}
		place.Parent, place.Index, v = v, i, v.Items[i]
	}
	return place, true
}
