package fuzz

import (
	"fmt"
	"strings"
	"testing"
)

func TestBadOptionIsReportedOnUse(t *testing.T) {
	for want, option := range map[string]Option{
		"a bare name":      Header("Authorization: Bearer", "x"),
		"one line":         Header("Authorization", "a\r\nb"),
		"unknown revision": Revisions("2001-01-01"),
		"missing.json":     Schema("missing.json"),
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %s", got)
				}
			}()
			HTTPServer(nil, option, Strict(), Option{}).LibFuzzer(nil)
		})
	}
}

func TestHeaderErrorHidesTheValue(t *testing.T) {
	if err := HTTPServer(nil, Header("Authorization", "secret\n")).err; err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
