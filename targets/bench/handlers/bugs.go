package main

// A bug is one mistake that BUGS switches on in an app.
type bug struct {
	id, app string
	// place is the tool, prompt, resource or list that a finding has to name.
	place string
	// rules are those that describe the fault.
	rules []string
	fault string
}

var (
	throws = []string{"handler-exception", "crash"}
	hangs  = []string{"request-answered", "deadlock", "spin"}
)

var bugs = []bug{
	{"absent", "notebook", "update_note", throws, "an optional argument is used when it is absent"},
	{"case-length", "notebook", "search_notes", throws, "offsets in the lower-case text are used on the original"},
	{"broken-pattern", "notebook", "grep_note", throws, "the user's pattern goes to `MustCompile`"},
	{"hang", "notebook", "export_notes", hangs, "a worker returns early, and its result is awaited for ever"},
	{"pages", "notebook", "resources/list", []string{"pages-consistent"}, "each page repeats the last item of the one before"},
	{"invalid-schema", "notebook", "list_notes", []string{"tool-schema-valid"}, "the schema has the type `int`"},

	{"prototype-key", "board", "add_checklist_item", throws, "a plain object is indexed by the user's text"},
	{"after-delete", "board", "move_card", throws, "a deleted card passes the check that it exists"},
	{"backtracking", "board", "check_branch_name", append([]string{"slow-input"}, hangs...), "a pattern has nested repetition"},
	{"output-schema", "board", "column_stats", []string{"tool-output-schema", "handler-exception"}, "a mean is declared an integer"},
	{"lost-write", "board", "add_comment", []string{"lost-write"}, "an `await` stands between a read and its write"},
	{"idempotent", "board", "assign_card", []string{"idempotent-hint"}, "marked idempotent, it adds the person each time"},
	{"stdout", "board", "clear_done", []string{"stdio-only-messages"}, "it logs to stdout"},

	{"zero", "ledger", "split_bill", throws, "it divides by an argument that may be 0"},
	{"empty", "ledger", "payment_reminder", throws, "the prompt takes the first word of an empty text"},
	{"same-value", "ledger", "merge_accounts", throws, "an account merged with itself is deleted, and then looked up"},
	{"four-deep", "ledger", "spending_report", throws, "open, record, refund, report: the refund's category is unknown"},
	{"base64", "ledger", "export_account", []string{"result-encoding"}, "`str()` of bytes leaves `b'…'` around the base64"},
	{"read-only", "ledger", "preview_expense", []string{"read-only-hint"}, "marked read-only, it appends to the stored list"},
	{"unreadable", "ledger", "ledger://policy", []string{"listed-resource-readable", "handler-exception"},
		"the resource's file is looked for in the working folder"},
}
