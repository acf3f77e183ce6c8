package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcpfuzz/mcpfuzz/internal/rules"
)

func init() { subcommands = append(subcommands, rulesCommand) }

func rulesCommand() *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{Use: "rules [RULE...]", Short: "List the rules, or explain some"}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print the whole reference as Markdown")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		var text strings.Builder
		for _, id := range args {
			rule := rules.ByID(strings.ToLower(id))
			if rule == nil {
				return fmt.Errorf("no rule is called %q; mcpfuzz rules lists them", id)
			}
			fmt.Fprintf(&text, "%s (%s)\n  %s\n  applies to: %s\n", rule.ID, rule.Level, rule.Doc, rule.Scope)
			if rule.Source != "" {
				fmt.Fprintf(&text, "  source: %s\n", rule.Source)
			}
		}
		if markdown {
			text.WriteString(rules.Markdown())
		} else if len(args) == 0 {
			for _, rule := range rules.All() {
				fmt.Fprintf(&text, "%s\t%s\t%s\n", rule.ID, rule.Level, rule.Doc)
			}
		}
		_, _ = fmt.Fprint(out, text.String())
		return out.Flush()
	}
	return cmd
}
