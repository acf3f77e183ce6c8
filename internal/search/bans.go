package search

// A ban leaves a kind of step out for a number of turns, because it has cost a process. It is not for good,
// since another fault may lie behind the same step. It counts turns and not time, so that a seed repeats its run.
type ban struct{ length, until int }

// bans are keyed by peer.Signature.
type bans map[string]ban

// impose bans a step, for twice as long as the last time. A step that was slow has cost seconds, where a crash costs milliseconds.
func (b bans) impose(signature string, turn int, slow bool) {
	first, longest := 400, 6000
	if slow {
		first, longest = 12_000, 50_000
	}
	if last := b[signature]; signature != "" && turn >= last.until {
		length := min(max(2*last.length, first), longest)
		b[signature] = ban{length, turn + length}
	}
}

func (b bans) inForce(turn int) (signatures []string) {
	for signature, ban := range b {
		if turn < ban.until {
			signatures = append(signatures, signature)
		}
	}
	return signatures
}
