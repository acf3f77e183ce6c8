//go:build unix

package engine

import "testing"

func TestCutCounters(t *testing.T) {
	for _, test := range []struct{ line, counters, without string }{
		{`{"Count":1,"CoverageData":"AAE=","Err":""}`, "AAE=", `{"Count":1,"CoverageData":null,"Err":""}`},
		{`{"Count":1,"CoverageData":null,"Err":"x"}`, "", `{"Count":1,"CoverageData":null,"Err":"x"}`},
		{`{"Ping":{}}`, "", `{"Ping":{}}`},
	} {
		if counters, without := cutCounters([]byte(test.line)); string(counters) != test.counters || string(without) != test.without {
			t.Errorf("%s gives %q and %s", test.line, counters, without)
		}
	}
}

func TestAChangedProtocolIsRefused(t *testing.T) {
	for call, known := range map[string]bool{
		`{"Ping":{},"Fuzz":null,"Minimize":null}`:                                                        true,
		`{"Ping":null,"Fuzz":{"Timeout":1,"Limit":0,"Warmup":true,"CoverageData":null},"Minimize":null}`: true,
		`{"Ping":null,"Fuzz":{"Timeout":1,"Limit":0,"Phase":1,"CoverageData":null},"Minimize":null}`:     false,
		"\x01\x02ping": false,
	} {
		if err := checkCall([]byte(call)); (err == nil) != known {
			t.Errorf("%q: %v", call, err)
		}
	}
}
