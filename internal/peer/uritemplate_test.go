package peer

import "testing"

func TestExpandTemplate(t *testing.T) {
	values := map[string][]string{"id": {"a b/é"}, "list": {"x", "y"}, "empty": {""}}
	for template, want := range map[string]string{
		"n://h/{id}":                "n://h/a%20b%2F%C3%A9",
		"n://h/{+id}":               "n://h/a%20b/%C3%A9",
		"n://h/{id:1}{#list}":       "n://h/a#x,y",
		"n://h{/list*}{.list}":      "n://h/x/y.x,y",
		"n://h{;empty,list*}":       "n://h;empty;list=x;list=y",
		"n://h{?none,list}{&empty}": "n://h?list=x,y&empty=",
		"n://h{?none}":              "n://h",
	} {
		if got := expandTemplate(template, true, func(name string) []string { return values[name] }); got != want {
			t.Errorf("%s: got %s, want %s", template, got, want)
		}
	}
}
