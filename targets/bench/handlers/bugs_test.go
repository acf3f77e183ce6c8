package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// A proof provokes a bug, and returns what it saw. That matches one pattern with the bug, and the other without.
type proof struct {
	with, without string
	provoke       func(c *client, on bool) string
}

var proofs = map[string]proof{
	"absent": {"^died: .*nil pointer", `"title":"new"`, func(c *client, _ bool) string {
		return c.call("update_note", `{"id":%q,"title":"new"}`, c.create("create_note", `{"title":"old"}`))
	}},
	"case-length": {"^died: .*slice bounds", `x \*\*Ⱥ\*\*`, func(c *client, _ bool) string {
		c.must("create_note", `{"title":"x Ⱥ"}`)
		return c.call("search_notes", `{"query":"ⱥ"}`)
	}},
	"broken-pattern": {"^died: panic: regexp", "pattern is not valid", func(c *client, _ bool) string {
		return c.call("grep_note", `{"id":%q,"pattern":"("}`, c.create("create_note", `{"title":"a"}`))
	}},
	"hang": {"^unanswered$", "# Notes", func(c *client, on bool) string {
		c.must("export_notes", `{"ids":[%q]}`, c.create("create_note", `{"title":"a","body":"b"}`))
		return c.hangs(on, "export_notes", `{"ids":[%q]}`, c.create("create_note", `{"title":"a"}`))
	}},
	"pages": {"^9 items$", "^7 items$", func(c *client, _ bool) string {
		page := c.request("resources/list", `{}`)
		items := strings.Count(page, `"uri"`)
		for next := regexp.MustCompile(`"nextCursor":("\w+")`); next.MatchString(page); items += strings.Count(page, `"uri"`) {
			page = c.request("resources/list", `{"cursor":`+next.FindStringSubmatch(page)[1]+`}`)
		}
		return fmt.Sprint(items, " items")
	}},
	"invalid-schema": {`"type":"int"`, `"type":"integer"`, func(c *client, _ bool) string {
		c.must("list_notes", `{}`)
		return c.request("tools/list", `{}`)
	}},

	"prototype-key": {"push is not a function", "Added an item", func(c *client, _ bool) string {
		return c.call("add_checklist_item", `{"cardId":%q,"checklist":"constructor","item":"a"}`, newCard(c))
	}},
	"after-delete": {"Cannot set properties of undefined", "has been deleted", func(c *client, _ bool) string {
		card := newCard(c)
		c.must("move_card", `{"cardId":%q,"column":"doing"}`, card)
		c.must("delete_card", `{"cardId":%q}`, card)
		return c.call("move_card", `{"cardId":%q,"column":"doing"}`, card)
	}},
	"backtracking": {"^unanswered$", "Use letters", func(c *client, on bool) string {
		c.must("check_branch_name", `{"branch":"fix-login-page"}`)
		return c.hangs(on, "check_branch_name", `{"branch":"%s!"}`, strings.Repeat("a", 50))
	}},
	"output-schema": {"Output validation error", `"meanPoints":1.5`, func(c *client, _ bool) string {
		c.must("column_stats", `{"column":"review"}`)
		c.must("create_card", `{"title":"a","column":"review","points":1}`)
		c.must("create_card", `{"title":"b","column":"review","points":2}`)
		return c.call("column_stats", `{"column":"review"}`)
	}},
	"lost-write": {"^1 kept$", "^2 kept$", func(c *client, _ bool) string {
		card := newCard(c)
		comment := toolParams("add_comment", `{"cardId":%q,"text":"remark"}`, card)
		c.write(c.frame("tools/call", comment) + c.frame("tools/call", comment))
		if first, second := c.reply(), c.reply(); !succeeded(first) || !succeeded(second) {
			return "refused"
		}
		return fmt.Sprint(strings.Count(c.must("get_card", `{"cardId":%q}`, card), "remark"), " kept")
	}},
	"idempotent": {"^2 assigned$", "^1 assigned$", func(c *client, _ bool) string {
		card := newCard(c)
		c.must("assign_card", `{"cardId":%q,"person":"Ada"}`, card)
		c.must("assign_card", `{"cardId":%q,"person":"Ada"}`, card)
		return fmt.Sprint(strings.Count(c.must("get_card", `{"cardId":%q}`, card), "Ada"), " assigned")
	}},
	"stdout": {"^stray true$", "^stray false$", func(c *client, _ bool) string {
		c.must("create_card", `{"title":"a","column":"done"}`)
		c.must("clear_done", `{}`)
		return fmt.Sprint("stray ", c.stray)
	}},

	"zero": {"by zero", "at least one person", func(c *client, _ bool) string {
		c.must("split_bill", `{"cents":100,"people":3}`)
		return c.call("split_bill", `{"cents":100,"people":0}`)
	}},
	"empty": {"list index out of range", "my friend", func(c *client, _ bool) string {
		return c.request("prompts/get", `{"name":"payment_reminder","arguments":{"full_name":""}}`)
	}},
	"same-value": {`merge_accounts: 'acc_`, "merged with itself", func(c *client, _ bool) string {
		account := newAccount(c)
		c.must("merge_accounts", `{"source_id":%q,"target_id":%q}`, newAccount(c), account)
		return c.call("merge_accounts", `{"source_id":%q,"target_id":%[1]q}`, account)
	}},
	"four-deep": {`spending_report: 'refund'`, "refund: -5 cents", func(c *client, _ bool) string {
		account := newAccount(c)
		expense := c.create("record_expense", `{"account_id":%q,"cents":5}`, account)
		c.must("spending_report", `{"account_id":%q}`, account)
		c.must("refund_expense", `{"expense_id":%q}`, expense)
		return c.call("spending_report", `{"account_id":%q}`, account)
	}},
	"base64": {`"blob":"b'`, `"blob":"[A-Za-z0-9+/]+=*"`, func(c *client, _ bool) string {
		return c.must("export_account", `{"account_id":%q}`, newAccount(c))
	}},
	"read-only": {`"spent_cents":5`, `"spent_cents":0`, func(c *client, _ bool) string {
		account := newAccount(c)
		c.must("preview_expense", `{"account_id":%q,"cents":5}`, account)
		return c.must("get_account", `{"account_id":%q}`, account)
	}},
	"unreadable": {"No such file", "Record each expense", func(c *client, _ bool) string {
		if list := c.request("resources/list", `{}`); !strings.Contains(list, "ledger://policy") {
			return list
		}
		return c.request("resources/read", `{"uri":"ledger://policy"}`)
	}},
}

func newCard(c *client) string    { return c.create("create_card", `{"title":"a"}`) }
func newAccount(c *client) string { return c.create("open_account", `{"name":"a"}`) }

func TestBugsShowOnlyWhenSwitchedOn(t *testing.T) {
	if len(bugs) != 20 || len(proofs) != len(bugs) {
		t.Fatalf("%d bugs and %d proofs, want 20 of each", len(bugs), len(proofs))
	}
	root, err := findRoot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, a := range apps {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			command, err := a.install(t.Context(), root, t.TempDir())
			if errors.Is(err, errNotInstalled) {
				t.Skip(err)
			} else if err != nil {
				t.Fatal(err)
			}
			own, err := pick(a.name, "all")
			if err != nil {
				t.Fatal(err)
			}
			for _, switches := range []string{"", "all", own[0].id + "," + own[2].id} {
				t.Run("BUGS="+switches, func(t *testing.T) { prove(t, command, switches, own) })
			}
		})
	}
}

// prove keeps a process for as long as it works, since Python takes a second to start.
func prove(t *testing.T, command []string, switches string, own []bug) {
	var c *client
	for _, b := range own {
		if c == nil || c.stuck {
			c = start(t, command, switches)
		}
		p, on := proofs[b.id], switches == "all" || strings.Contains(switches, b.id)
		want := p.without
		if on {
			want = p.with
		}
		if saw := p.provoke(c, on); !regexp.MustCompile(want).MatchString(saw) {
			t.Errorf("%s: want %s, saw %s", b.id, want, saw)
		}
		if c.stuck {
			c.kill()
		}
	}
}
