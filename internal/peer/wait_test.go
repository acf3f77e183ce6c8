package peer

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

func TestTimeWithoutACoreDoesNotCount(t *testing.T) {
	const limit = 10 * time.Second
	for starvedFor, want := range map[time.Duration]time.Duration{
		0:                limit,
		15 * time.Second: limit + 15*time.Second,
		time.Hour:        maxStretch * limit,
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			starved := func() time.Duration { return min(time.Since(began), starvedFor) }
			p := New(Config{Profile: &profile.Profile{}, Pace: Pace{Step: time.Second}, Starved: starved})
			defer p.Close()
			p.run = &Run{Transcript: &transcript.Transcript{}}
			if p.await(limit, func() bool { return false }); time.Since(began) != want {
				t.Errorf("starved for %v: waited %v, want %v", starvedFor, time.Since(began), want)
			}
		})
	}
}
