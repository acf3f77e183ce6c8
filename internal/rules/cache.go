package rules

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/rules/ledger"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
	"github.com/mcpfuzz/mcpfuzz/internal/triage/finding"
	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

const caching = "server/utilities/caching"

// cacheRules judge what a client serves from its cache, and the hints that a server gives for it.
var cacheRules = []*Rule{
	{
		ID: "cache-key", Level: finding.Violation, Scope: modernClient, clauses: eachCached(cacheKey),
		Doc: "A cached result is served only for the URI or the cursor that it was given for. " +
			"This is a warning if your driver program may have dropped that parameter.",
		Source: caching + " § Cache Key",
	},
	{
		ID: "cache-no-retry", Level: finding.Violation, Scope: modernClient,
		Doc: "The result of a request with inputResponses or requestState is never served again.", Source: caching + " § Cache Key",
		clauses: eachCached(func(j *judge, c *call, reply *message) {
			if j.broken(isRetry(reply.Request)) {
				j.accuse(nil, "%s returns a cached result that depended on the inputs of an earlier call", c.Method).at(reply.Moment, c.Returned)
			}
		}),
	},
	{
		ID: "cache-private", Level: finding.Warning, Scope: httpClient.in(rev20260728, ""), clauses: eachCached(cachePrivate),
		Doc:    "A private result is not served once the client uses another token. That is a MUST, but both tokens may be of one user.",
		Source: caching + " § Cache Scope Field",
	},
	{
		ID: "cache-scope-pages", Level: finding.Violation, Scope: modernServer,
		Doc: "All pages of a list have one cacheScope.", Source: caching + " § Interaction with Pagination",
		clauses: owes(session(ledger.ValidInput, cacheScopePages)),
	},
}

// eachCached checks each reply that a call returns though it was given before the call began, as its tag shows.
func eachCached(check func(j *judge, c *call, reply *message)) []clause {
	cacheable := func(c *call) bool { return c.Returned.Happened() && !c.Failed && transcript.Cacheable(c.Method) }
	return owes(calls(cacheable, ledger.ValidInput|ledger.Attended|ledger.Certain, func(j *judge, c *call) {
		for _, tag := range transcript.TagPattern.FindAllString(c.Result, 8) {
			for _, m := range j.Said {
				if reply := m.Answer(); reply != nil && m.Method == c.Method && reply.Before(c.Started) && !asksForInput(reply) &&
					strings.Contains(reply.Value.Text, tag) {
					check(j, c, reply)
				}
			}
		}
	}))
}

func isRetry(m *message) bool {
	return m.Params.Get("requestState") != nil || m.Params.Get("inputResponses") != nil
}

// paramsOf returns the params that the application gave to a call, or nil.
func paramsOf(c *call) *jsonValue {
	params, _ := jsontree.Parse(c.Params)
	return params
}

func cacheKey(j *judge, c *call, reply *message) {
	member, given := "cursor", reply.Request.Params
	fits := slices.Contains(j.cursorsFrom(c), given.Get("cursor").Str())
	if c.Method == "resources/read" {
		member, fits = "uri", looseURI(paramsOf(c).Get("uri").Str()) == looseURI(given.Get("uri").Str())
	}
	// Without the member, the application leaves it to the client what to ask for.
	if paramsOf(c).Get(member).Str() != "" && j.broken(!fits) {
		a := j.accuse(place(member), "%s for the %s %.40q returns the cached result for %.40q",
			c.Method, member, paramsOf(c).Get(member).Str(), given.Get(member).Str())
		a.at(reply.Moment, c.Returned).softly(!j.passesOn(c.Method, member))
	}
}

// passesOn reports whether a member of the application's params has been seen on the wire. A driver may drop it.
func (j *judge) passesOn(method, member string) bool {
	return slices.ContainsFunc(j.Calls, func(c *call) bool {
		given := paramsOf(c).Get(member).Str()
		return c.Method == method && given != "" && len(c.Requests) > 0 && c.Requests[0].Params.Get(member).Str() == given
	})
}

// cursorsFrom returns the cursor of a call and those that follow from it, since a client may join the pages.
func (j *judge) cursorsFrom(c *call) []string {
	cursors := []string{paramsOf(c).Get("cursor").Str()}
	for i := 0; i < len(cursors) && i < stormSize; i++ {
		for _, m := range j.Said {
			next := m.Outcome().Get("nextCursor")
			if next != nil && m.Method == c.Method && m.Params.Get("cursor").Str() == cursors[i] && !slices.Contains(cursors, next.Str()) {
				cursors = append(cursors, next.Str())
			}
		}
	}
	return cursors
}

// looseURI keeps the letters and digits of a URI, which a client that normalizes it does not change.
func looseURI(uri string) string {
	if plain, err := url.PathUnescape(uri); err == nil {
		uri = plain
	}
	return notAlphanumeric.ReplaceAllString(strings.ToLower(uri), "")
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]`)

func cachePrivate(j *judge, c *call, reply *message) {
	then := reply.Request.Stream.Request.Get("Authorization")
	now := then
	for _, m := range j.Said {
		if requests(m) && m.Before(c.Started) && m.Stream.Accepted() {
			now = m.Stream.Request.Get("Authorization")
		}
	}
	if then != "" && reply.Result.Get("cacheScope").Str() == "private" && j.broken(now != then) {
		j.accuse(nil, "%s returns a private result that was cached under another token", c.Method).at(reply.Moment, c.Returned)
	}
}

func cacheScopePages(j *judge) {
	for _, walk := range j.Walks {
		for i := 1; i < len(walk.Pages); i++ {
			before, page := walk.Pages[i-1], walk.Pages[i]
			was, is := before.Outcome().Get("cacheScope").Str(), page.Outcome().Get("cacheScope").Str()
			if transcript.Cacheable(page.Method) && was != "" && is != "" && j.broken(was != is) {
				j.accuse(place(page.Method), "one page of %s is %s, and the next %s", page.Method, was, is).
					at(before.Answer().Moment, page.Answer().Moment)
			}
		}
	}
}
