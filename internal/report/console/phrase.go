package console

import (
	"fmt"
	"strconv"

	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
)

// Number groups the digits of a count, as in 51,200.
func Number[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count joins a number and a noun whose plural is regular.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Excuse says why f does not fail the run, or returns "" if it has no excuse.
func Excuse(f finding.Finding) string {
	switch f.Excuse {
	case finding.Accepted:
		return "accepted in the baseline"
	case finding.SDKFault:
		return SDKFault(f)
	case finding.SeenOnce:
		return "it was seen once, and has not been confirmed"
	}
	return string(f.Excuse)
}

// SDKFault says that f is a fault of the SDK, and what is known of it, or returns "" if it is not.
func SDKFault(f finding.Finding) string {
	switch {
	case f.Cause != "":
		return "a fault of the SDK, " + f.Cause
	case f.Excuse == finding.SDKFault:
		return "a fault of the SDK"
	}
	return ""
}

// Recurrence says how often f came back, or returns "" if it always did.
func Recurrence(f finding.Finding) string {
	if f.Recurred >= f.Reruns {
		return ""
	}
	return fmt.Sprintf("recurred %d of %s", f.Recurred, Count(f.Reruns, "time"))
}
