package ledger

import "github.com/mcpfuzz/mcpfuzz/internal/transcript"

// A Need is a set of conditions, one for each bit. The table in this file says what each means.
type Need uint64

const (
	ValidInput Need = 1 << iota
	Undisturbed
	Attended
	Legal
	Uncancelled
	Live
	Established
	Agreed
	Connected
	Open
	Admitted
	Available
	Unthrottled
	Protected
	TokenNeeded
	Unblocked
	Unhindered
	Delivered
	WaitedOut
	HandlersDone
	InGoodTime
	Unexpired
	LastTry
	Responsive
	VirtualClock
	Certain
	OneRound
	AllWritten
	NoneFailed
	OwnParams
	OwnMeta
	NotRelayed
	NoProxy
	NoFollowUpOpen
	KnownCatalog
	PlainReplies
	PlainFraming
	NoBatch
	OnlyStalled
	Unprovoked
	Undisputed
	Comparable
	Alone
	SoundSignIn
	Unrushed
	HoldsToken
	TaskKept
	PlainTasks
	Considered

	// Orderly is a session in which the peer has been correct and gentle, and is still there.
	Orderly = ValidInput | Undisturbed | Attended
	// WellPut is a legal request that the peer still wants answered.
	WellPut = ValidInput | Attended | Uncancelled
	// Served is an exchange whose status says something of the request, and not only of the caller or the server.
	Served = Admitted | Available
	// AnswerDue is a request that has to be answered by now.
	AnswerDue = Orderly | Uncancelled | Live | Unblocked | Delivered | WaitedOut
)

// A Condition is one thing that an obligation can depend on.
type Condition struct {
	Need Need
	Name string
	// Otherwise is the entry of an obligation that needs the condition, where it does not hold.
	Otherwise Entry
	holds     func(*Ledger, *Subject) bool
}

// Conditions returns the conditions in the set.
func (n Need) Conditions() (some []Condition) {
	for _, c := range conditions {
		if n&c.Need != 0 {
			some = append(some, c)
		}
	}
	return some
}

// conditions are in the order of their bits. They are set in init, since some of them consult the ledger.
var conditions []Condition

func init() {
	conditions = []Condition{
		{
			ValidInput, "valid input", Entry{Released, "mcpfuzz had sent something that is not legal"},
			func(l *Ledger, s *Subject) bool { return !l.spoiled.Before(s.settled) },
		},
		{
			Undisturbed, "no disruption", Entry{Released, "mcpfuzz had disrupted the session, as by cutting a stream or sending an HTTP error"},
			func(l *Ledger, s *Subject) bool { return !l.disrupted.Before(s.settled) },
		},
		{
			Attended, "the peer present", Entry{Released, "mcpfuzz had ended the session"},
			func(l *Ledger, s *Subject) bool { return !l.Left.Before(s.settled) },
		},
		{
			Legal, "a legal message", Entry{Released, "the message itself is not legal"},
			func(_ *Ledger, s *Subject) bool { return s.Message.Flaw == transcript.Intact },
		},
		{Uncancelled, "no cancellation", Entry{Released, "the request was cancelled"}, (*Ledger).uncancelled},
		{
			Live, "a live session", Entry{Released, "the target had ended the session"},
			func(l *Ledger, _ *Subject) bool { return !l.Closed.Before(l.Teardown) },
		},
		{Established, "a finished handshake", Entry{Released, "the handshake had not finished"}, (*Ledger).established},
		{
			Agreed, "one handshake", Entry{Unknown, "no handshake succeeded, or two did"},
			func(l *Ledger, _ *Subject) bool { return l.Agreement() != nil },
		},
		{
			Connected, "a client that connected", Entry{Released, "the client failed to connect, or was offered another revision"},
			(*Ledger).connected,
		},
		{Open, "a client in use", Entry{Released, "the application had closed the client"}, (*Ledger).open},
		{
			Admitted, "an admitted caller", Entry{Released, "the server refused the credentials, or limited the rate of requests"},
			func(_ *Ledger, s *Subject) bool { return !s.Stream.Unauthorized() && !s.Stream.Throttled() },
		},
		{Available, "an HTTP response", Entry{Unknown, "the HTTP request got no response, or 503"}, (*Ledger).available},
		{Unthrottled, "no pause", Entry{Released, "the server limited the rate of requests"}, (*Ledger).unthrottled},
		{
			Protected, "the authorization flow", Entry{Released, "the server shows no sign of using the specification's authorization flow"},
			(*Ledger).protected,
		},
		{TokenNeeded, "a need for a token", Entry{Unknown, "the server may allow this request without a token"}, (*Ledger).tokenNeeded},
		{
			Unblocked, "no debt of the peer", Entry{Released, "the target was waiting for an answer from mcpfuzz"},
			func(l *Ledger, _ *Subject) bool { return !l.IsServer() || !l.awaitsAnyClient() },
		},
		{
			Unhindered, "nothing left to wait for",
			Entry{Released, "the client still had an answer to wait for, or had been told to sign in or slow down"},
			(*Ledger).unhindered,
		},
		{Delivered, "certain delivery", Entry{Unknown, "the client hung up on the stream as the request went out"}, (*Ledger).delivered},
		{WaitedOut, "enough time", Entry{Unknown, "mcpfuzz did not wait as long as the answer may take"}, (*Ledger).waitedOut},
		{
			HandlersDone, "time for the handlers",
			Entry{Unknown, "a handler may still have been running, as its arguments may ask for a long time"},
			(*Ledger).handlersDone,
		},
		{
			InGoodTime, "a timely reply", Entry{Unknown, "the call may have timed out before the client read the reply"},
			(*Ledger).inGoodTime,
		},
		{Unexpired, "no long idleness", Entry{Released, "the session was idle for long enough to expire"}, (*Ledger).unexpired},
		{LastTry, "a lasting failure", Entry{Released, "the handshake succeeded on a second try"}, (*Ledger).lastTry},
		{
			Responsive, "a passed probe", Entry{Unknown, "the session failed the probe at the end of the case, which is reported instead"},
			func(l *Ledger, _ *Subject) bool { return l.Probe.Passed() },
		},
		{
			VirtualClock, "the virtual clock", Entry{Unknown, "the real clock cannot tell slow from stuck"},
			func(l *Ledger, _ *Subject) bool { return l.Case.Virtual },
		},
		{
			Certain, "certain attribution", Entry{Unknown, "mcpfuzz cannot tell which of the client's calls sent the request"},
			(*Ledger).certain,
		},
		{OneRound, "one request and response", Entry{Unknown, "the call had several requests or responses"}, (*Ledger).oneRound},
		{
			AllWritten, "every request seen", Entry{Unknown, "the target may have given up a request before sending it"},
			(*Ledger).allWritten,
		},
		{NoneFailed, "no failed call", Entry{Unknown, "the client may have given up a call without saying so"}, (*Ledger).noneFailed},
		{OwnParams, "the target's own params", Entry{Released, "the application supplied the params"}, (*Ledger).ownParams},
		{OwnMeta, "the target's own _meta", Entry{Released, "the application supplied _meta"}, (*Ledger).ownMeta},
		{
			NotRelayed, "nothing relayed", Entry{Unknown, "a proxy may have passed on what mcpfuzz sent"},
			func(l *Ledger, s *Subject) bool { return !l.Case.Profile.Relays || !l.spoiled.Before(s.settled) },
		},
		{
			NoProxy, "no proxy", Entry{Unknown, "a proxy may have passed on what its other side chose to say"},
			func(l *Ledger, _ *Subject) bool { return !l.Case.Profile.Relays },
		},
		{
			NoFollowUpOpen, "no follow-up left open", Entry{Unknown, "the call may have been waiting for a further request of its own"},
			(*Ledger).noFollowUpOpen,
		},
		{
			KnownCatalog, "a known catalog", Entry{Unknown, "the list of tools, prompts or resources may have changed, or could not be read"},
			(*Ledger).knownCatalog,
		},
		{
			PlainReplies, "ordinary replies", Entry{Unknown, "an unusual reply from mcpfuzz may have changed what the client expects"},
			(*Ledger).plainReplies,
		},
		{
			PlainFraming, "ordinary framing", Entry{Unknown, "mcpfuzz wrote an SSE event in an unusual way, which the client may have misread"},
			func(l *Ledger, _ *Subject) bool { return !l.hasTrait("sse:") },
		},
		{
			NoBatch, "no batch", Entry{Unknown, "the response may be the refusal of a batch"},
			func(l *Ledger, _ *Subject) bool { return !l.hasTrait("batch") },
		},
		{
			OnlyStalled, "no disruption but a stall",
			Entry{Released, "mcpfuzz had disrupted the session by more than not reading or sending a burst"},
			(*Ledger).onlyStalled,
		},
		{Unprovoked, "traffic that nobody asked for", Entry{Released, "mcpfuzz had asked for that much traffic"}, (*Ledger).unprovoked},
		{
			Undisputed, "no reason to go on", Entry{Unknown, "mcpfuzz may have asked for a lot of output, or sent input that cannot be parsed"},
			(*Ledger).undisputed,
		},
		{
			Comparable, "a comparable run", Entry{Unknown, "encoding the same messages in another way may rightly change the outcome"},
			(*Ledger).comparable,
		},
		{Alone, "no other client", Entry{Unknown, "another client may have changed the server's data"}, (*Ledger).alone},
		{SoundSignIn, "a sound sign-in", Entry{Released, "an answer in the sign-in was wrong, late or missing"}, (*Ledger).soundSignIn},
		{Unrushed, "time to sign in", Entry{Unknown, "the client may have run out of time as it signed in"}, (*Ledger).unrushed},
		{
			HoldsToken, "a token in hand", Entry{Released, "the client had no token yet, or its token may have expired"},
			(*Ledger).holdsToken,
		},
		{TaskKept, "a task that is kept", Entry{Released, "the task may have expired, or was cancelled"}, (*Ledger).taskKept},
		{
			PlainTasks, "ordinary tasks", Entry{Unknown, "mcpfuzz had said something unusual about a task, so the target may keep polling"},
			(*Ledger).plainTasks,
		},
		{
			Considered, "no refusal for load", Entry{Unknown, "the error may mean that the server is overloaded, whatever the request"},
			(*Ledger).considered,
		},
	}
}
