package trial_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/inproc"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testutil/fixture"
)

// An operation is a tool that needs the id of one thing of each kind in takes. It then makes a thing, or lists those of a kind.
type operation struct{ name, takes, makes, lists string }

// relational returns a server whose sessions each start with two things of each kind that no operation makes.
func relational(operations []operation) fixture.Server {
	ids, made := map[string][]string{}, 0
	add := func(kind string) string {
		made++
		ids[kind] = append(ids[kind], fmt.Sprintf("x%04d", made*7919%10000))
		return ids[kind][len(ids[kind])-1]
	}
	var server fixture.Server
	for _, op := range operations {
		if op.lists != "" && !slices.ContainsFunc(operations, func(other operation) bool { return other.makes == op.lists }) {
			_, _ = add(op.lists), add(op.lists)
		}
		var names, properties []string
		for kind := range strings.FieldsSeq(op.takes) {
			names, properties = append(names, `"`+kind+`Id"`), append(properties, `"`+kind+`Id":{"type":"string"}`)
		}
		input := fmt.Sprintf(`{"type":"object","required":[%s],"properties":{%s}}`, strings.Join(names, ","), strings.Join(properties, ","))
		tool := fixture.Tool{Name: op.name, Input: input, Annotations: "{}"}
		tool.Call = func(r *fixture.Request) (string, error) {
			var members []string
			for kind := range strings.FieldsSeq(op.takes) {
				id := r.Params.Get("arguments", kind+"Id").Str()
				if !slices.Contains(ids[kind], id) {
					return `{"isError":true,"content":[{"type":"text","text":"not found"}]}`, nil
				}
				members = append(members, fmt.Sprintf(`"%sId":%q`, kind, id))
			}
			if op.makes != "" {
				members = append(members, fmt.Sprintf(`"id":%q`, add(op.makes)))
			}
			if len(ids[op.lists]) > 0 {
				members = append(members, `"items":[{"id":"`+strings.Join(ids[op.lists], `"},{"id":"`)+`"}]`)
			}
			return fixture.Text("{" + strings.Join(members, ",") + "}"), nil
		}
		server.Tools = append(server.Tools, tool)
	}
	return server
}

func TestToolsThatJoinSeveralThingsGetARecipe(t *testing.T) {
	for name, operations := range map[string][]operation{
		"a school": {
			{name: "list_courses", lists: "course"}, {name: "list_students", lists: "student"}, {name: "get_course", takes: "course"},
			{name: "enroll", takes: "course student", makes: "enrollment"}, {name: "grade", takes: "enrollment"},
			{name: "withdraw", takes: "enrollment"},
		},
		"a clinic": {
			{name: "list_doctors", lists: "doctor"}, {name: "list_rooms", lists: "room"}, {name: "admit_patient", makes: "patient"},
			{name: "schedule", takes: "doctor patient room", makes: "visit"}, {name: "confirm_visit", takes: "visit"},
		},
		"a shop": {
			{name: "create_cart", makes: "cart"}, {name: "search_products", lists: "product"}, {name: "create_customer", makes: "customer"},
			{name: "add_item", takes: "cart product", makes: "item"}, {name: "checkout", takes: "cart customer", makes: "order"},
			{name: "list_orders", lists: "order"}, {name: "refund", takes: "order"}, {name: "remove_item", takes: "cart item"},
		},
		"a tracker": {
			{name: "create_project", makes: "project"}, {name: "list_users", lists: "user"}, {name: "list_labels", lists: "label"},
			{name: "file_issue", takes: "project", makes: "issue"}, {name: "assign", takes: "issue user"}, {name: "tag", takes: "issue label"},
			{name: "reply", takes: "issue user", makes: "comment"}, {name: "edit_comment", takes: "comment"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			code := &inproc.Code{Transport: profile.Stdio, Serve: func(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
				return relational(operations).ServeStdio(ctx, in, out)
			}}
			base := &profile.Profile{Side: code.Side(), Transport: profile.Stdio, Allowed: []string{"*"}}
			p, _, err := trial.Learn(t.Context(), &inproc.Executor{Target: code, T: t, Unhurried: true}, base)
			if err != nil {
				t.Fatal(err)
			}
			for _, op := range operations {
				if p.Tool(op.name).Recipe == nil {
					t.Errorf("%s has no recipe", op.name)
				}
			}
		})
	}
}
