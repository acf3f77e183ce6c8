package testcase

import "strings"

// Format 1 had no settings for a finding that does not always recur. It said so in the comment, which a replay read.
const (
	format1FlakyNote = "It does not recur every time."
	format1Tries     = 8
)

// migrateFormat1 sets Finds and Tries from the comment.
func migrateFormat1(c *Case) {
	if !strings.Contains(c.Comment, format1FlakyNote) {
		return
	}
	c.Tries = format1Tries
	for line := range strings.Lines(c.Comment) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "key:" && ruleID.MatchString(words[1]) {
			c.Finds = words[1]
		}
	}
}
