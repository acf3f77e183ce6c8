package profile

import (
	"reflect"
	"slices"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/schema"
)

func TestAllowedTools(t *testing.T) {
	tools := []*Tool{{Name: "read", ReadOnly: true}, {Name: "db/drop"}, {Name: "db.add"}}
	for pattern, skipped := range map[string][]string{
		"*": nil, "db*": nil, "db/*": {"db.add"}, "db.*": {"db/drop"}, "db?add": {"db/drop"},
		"db": {"db/drop", "db.add"}, "DB*": {"db/drop", "db.add"},
	} {
		p := &Profile{Catalog: Catalog{Tools: tools}, Allowed: []string{pattern}}
		if got := p.Skipped(); !slices.Equal(got, skipped) {
			t.Errorf("%q skips %v, want %v", pattern, got, skipped)
		}
		for _, tool := range tools {
			want := !slices.Contains(skipped, tool.Name)
			if p.MayCall(tool.Name) != want || slices.Contains(p.Callable(), tool) != want {
				t.Errorf("%q: MayCall or Callable disagrees with Skipped on %s", pattern, tool.Name)
			}
		}
	}
	if new(Profile).MayCall("hidden") {
		t.Error("a tool that is not listed may be called")
	}
}

func TestNearest(t *testing.T) {
	p := &Profile{Revisions: []schema.Revision{schema.Rev20250326, schema.Rev20250618}}
	if spoken, other := p.Nearest(schema.Rev20250326), p.Nearest(schema.Rev20260728); spoken != schema.Rev20250326 || other != schema.Rev20250618 {
		t.Errorf("got %s and %s", spoken, other)
	}
}

// Clone names each field, so a new one is easily forgotten.
func TestCloneCopiesEveryField(t *testing.T) {
	p := &Profile{}
	for v, i := reflect.ValueOf(p).Elem(), 0; i < v.NumField(); i++ {
		switch field := v.Field(i); {
		case !field.CanSet():
		case field.CanInt():
			field.SetInt(1)
		case field.CanUint():
			field.SetUint(1)
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.Kind() == reflect.String:
			field.SetString("x")
		case field.Kind() == reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
		}
	}
	if p.Resources = []string{"x"}; !reflect.DeepEqual(p.Clone(), p) {
		t.Errorf("got %+v, want %+v", p.Clone(), p)
	}
}
