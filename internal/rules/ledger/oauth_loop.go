package ledger

import (
	"slices"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// LoopSize is how many requests for one endpoint make a loop, for each thing that the client has to send.
// The specification allows "a few" tries.
const LoopSize = 25

const (
	// suspectSize is enough in a hasty run on the real clock, if the client's time ran out in the middle.
	suspectSize = 6
	// loopPause between two requests shows a backoff.
	loopPause = 500 * time.Millisecond
)

// SignInLoop looks for a client that keeps going back to an endpoint of the sign-in while no MCP request gets through.
// It returns the requests for the earliest such endpoint, or nil if there is no loop. If a refusal keeps the loop going,
// it also returns the method of that refusal.
func (l *Ledger) SignInLoop() (rounds []*oauthExchange, refusal string) {
	for _, method := range []string{
		testcase.OAuthRegister, testcase.OAuthAuthorize, testcase.OAuthToken, testcase.OAuthRefresh,
		testcase.OAuthMetadata, testcase.OAuthResource, testcase.OAuthStepUp, testcase.OAuthChallenge,
	} {
		// In one round a client may try several places for a document.
		runs, refusal := map[string][]*oauthExchange{}, ""
		for _, x := range l.OAuth.Exchanges {
			if x.Is(transcript.OAuthAdmitted) && !l.refusedInside(x) {
				clear(runs)
			} else if x.Is(testcase.OAuthChallenge, testcase.OAuthStepUp) {
				refusal = x.Method
			}
			if !x.Is(method) {
				continue
			}
			run := runs[x.Path]
			if len(run) > 0 && x.Opened.At-run[len(run)-1].Opened.At >= loopPause {
				run = nil
			}
			run = append(run, x)
			if runs[x.Path] = run; l.isLoop(run) {
				return run, refusal
			}
		}
	}
	return nil, ""
}

// RaisesScope reports whether a loop with this refusal is one in which the peer asks for a new scope each time.
// Like a new cursor, that gives a client a reason to go on.
func (l *Ledger) RaisesScope(refusal string) bool {
	return refusal == testcase.OAuthStepUp && l.OAuth.StepUpScopes() >= suspectSize
}

func (l *Ledger) isLoop(run []*oauthExchange) bool {
	if len(run) < suspectSize {
		return false
	}
	from, to := run[0].Opened, run[len(run)-1].Opened
	// What the client may have been trying to send: its answers to the peer, and its calls.
	errands, outOfTime := len(l.Asked), false
	for _, c := range l.Calls {
		if c.Started.Before(to) && !c.Returned.Before(from) {
			errands++
			outOfTime = outOfTime || c.Failed && c.Returned.At-c.Started.At >= c.Timeout/2 && c.Returned.At-to.At < loopPause
		}
	}
	if l.Case.Hasty && !l.Case.Virtual && outOfTime {
		return len(run) >= suspectSize*max(errands, 1)
	}
	return len(run) >= LoopSize*max(errands, 1)
}

// refusedInside reports whether a request that had a good token got 401 or 403 from a step all the same.
func (l *Ledger) refusedInside(x *oauthExchange) bool {
	i, _ := slices.BinarySearchFunc(l.Streams, x.Opened.Seq, func(st *stream, seq int) int { return st.Opened.Seq - seq })
	return i < len(l.Streams) && l.Streams[i].Unauthorized()
}
