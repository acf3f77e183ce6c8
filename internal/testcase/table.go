package testcase

import (
	"slices"
	"sync"
)

// A table maps bytes to choices for one kind of target. Every choice that text
// allows has a byte, or an escape, so every case encodes.
type table struct {
	verbs   []Verb
	methods map[Verb][]string
	options map[Verb][]*optionSpec
}

func times[T any](n int, values ...T) []T { return slices.Repeat(values, n) }

var tables = sync.OnceValue(func() [2]*table {
	server := &table{
		verbs: slices.Concat(times(34, Send), times(5, Reply), times(2, Cancel, Handshake, Listen), times(3, Cut), []Verb{Raw, Wait, Stall}),
		methods: map[Verb][]string{
			Send: slices.Concat(times(26, "tools/call"), clientRequests, clientRequests[2:6], taskRequests, sharedNotifications,
				[]string{"initialize", "notifications/initialized", "notifications/roots/list_changed", "roots/list"}, strangers),
			Reply: slices.Concat(times(2, AnyMethod), times(2, askRequests...), []string{"ping"}, taskRequests[:2]),
		},
	}
	client := &table{
		verbs: slices.Concat(times(24, Reply), times(15, Send), times(7, Call), times(3, Cut), times(2, Raw), []Verb{Cancel, Wait, Stall}),
		methods: map[Verb][]string{
			Send: slices.Concat(times(3, askRequests...), times(2, "ping"), sharedNotifications, serverNotifications, taskRequests[:1], strangers),
			Reply: slices.Concat(times(4, "tools/call", AnyMethod), times(3, "tools/list", "GET", "initialize"), clientRequests,
				taskRequests[:2], []string{"DELETE", "notifications/initialized", "server/discover"},
				[]string{"notifications/cancelled", "notifications/roots/list_changed"}, oauthMethods),
			Call: slices.Concat(times(5, "tools/call"), clientRequests, taskRequests,
				[]string{"notifications/roots/list_changed", "notifications/progress"}),
		},
	}
	both := [2]*table{server, client}
	for side, t := range both {
		t.options = map[Verb][]*optionSpec{}
		for i := range optionSpecs {
			spec := &optionSpecs[i]
			for _, verb := range spec.verbs {
				weight := spec.weight[side]
				if verb == Cut && spec.key == How {
					weight = 100 // a cut is nothing but its manner
				}
				t.options[verb] = append(t.options[verb], times(weight, spec)...)
			}
		}
	}
	return both
})
