package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// This file has the sentences about a finding that the terminal and the report files share. Each is "" if there is nothing to say.

// Detail returns what the detail of f adds to its title, dialogue and rule.
func Detail(f finding.Finding) string {
	detail := f.Detail
	if rule := rules.ByID(f.Rule); rule != nil {
		detail = strings.Replace(detail, "\nwant: "+rule.Doc, "", 1)
		detail = strings.TrimPrefix(detail, "want: "+rule.Doc)
	}
	if !strings.Contains(detail, "\nwant: ") {
		detail = strings.TrimPrefix(detail, "got:  ")
	}
	detail = strings.Trim(detail, "\n")
	shown := func(l finding.Line) bool { return strings.Contains(l.Text, detail) && l.Blamed }
	if strings.Contains(f.Title, detail) || slices.ContainsFunc(f.Dialogue, shown) {
		return ""
	}
	return detail
}

// Rule states the correct behaviour, and who asks for it.
func Rule(f finding.Finding) string {
	rule := rules.ByID(f.Rule)
	switch {
	case rule == nil:
		return ""
	case rule.Source == "":
		return rule.Doc
	}
	return rule.Doc + " (" + Source(rule.Source) + ")"
}

// Source names the specification before one of its pages, which are cited by their paths.
func Source(source string) string {
	page, _, _ := strings.Cut(source, " ")
	if page == "schema" || page == "basic" || strings.Contains(page, "/") && !strings.Contains(page, ":") {
		return "MCP specification, " + source
	}
	return source
}

// Whose says whose code has the fault, or that mcpfuzz cannot tell.
func Whose(f finding.Finding) string {
	rule := rules.ByID(f.Rule)
	switch {
	case f.Cause != "":
		return "the SDK, " + strings.TrimSuffix(f.Cause, " (fixed by "+f.FixedBy+")")
	case f.Owner == finding.OwnerSDK || f.Excuse == finding.SDKFault:
		return "the SDK"
	case f.Owner == "":
		return ""
	case rule != nil && rule.Own, len(f.Stack) > 0 && isUsers(f.Stack[0]):
		return "your code"
	case f.ClearedSDK != "":
		return "your code, not the SDK (" + f.ClearedSDK + ")"
	}
	return "your code or its SDK; mcpfuzz could not tell which"
}

// Upgrade names the release of the SDK that fixes f.
func Upgrade(f finding.Finding) string {
	if f.FixedBy == "" {
		return ""
	}
	return "upgrade the SDK to " + f.FixedBy + " or later"
}

// Excuse says why f does not fail the run.
func Excuse(f finding.Finding) string {
	switch f.Excuse {
	case finding.Accepted:
		return "it is accepted in the baseline"
	case finding.SDKFault:
		return strings.TrimSuffix("a fault of the SDK, "+f.Cause, ", ")
	case finding.SeenOnce:
		if f.Unexamined {
			return "the run ended before it could be confirmed"
		}
		return "it was seen once, and has not been confirmed"
	}
	return string(f.Excuse)
}

// Note is Excuse for a reader who has just been told whose fault f is.
func Note(f finding.Finding) string {
	switch f.Excuse {
	case "":
		if f.Unexamined {
			return "the run ended before it could be confirmed, so its case may be long, or may not show it"
		}
		return ""
	case finding.SDKFault:
		return "a fault of the SDK fails the run only with --strict"
	}
	return "does not fail the run: " + Excuse(f)
}

// Recurrence says how often f came back, unless it always did.
func Recurrence(f finding.Finding) string {
	if f.Recurred >= f.Reruns {
		return ""
	}
	return fmt.Sprintf("it came back in %d of %s", f.Recurred, Count(f.Reruns, "rerun"))
}

// HowToAccept says how to keep f from failing the run without fixing it.
func HowToAccept(f finding.Finding) string {
	if !f.Failing || f.Baseline == "" {
		return ""
	}
	return "to leave it unfixed, add the key to " + f.Baseline + ", or run again with --accept"
}
