package testcase

import "errors"

// What an expect step can ask of an answer. The word stands where other steps have their method.
const (
	ExpectOK    = "ok"
	ExpectError = "error"
	ExpectHas   = "has"
	ExpectLacks = "lacks"
)

func checkExpectation(s Step) error {
	bare := (s.Method == ExpectOK || s.Method == ExpectError) && s.Form == Plain
	compares := (s.Method == ExpectHas || s.Method == ExpectLacks) && s.Form != Plain
	if !bare && !compares {
		return errors.New(`want expect ok, expect error, or expect has or lacks and then "text" or a JSON object`)
	}
	return nil
}
