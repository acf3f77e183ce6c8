package process

import (
	"context"
	"sync"
	"time"
)

// A limiter spaces the messages of all sessions. It slows down when the server asks for that, and creeps back.
type limiter struct {
	mu              sync.Mutex
	least, interval time.Duration
	next            time.Time
	refusals        int
}

func (l *limiter) setRate(perSecond float64) {
	if perSecond > 0 {
		l.least = time.Duration(float64(time.Second) / perSecond)
		l.interval = l.least
	}
}

// wait returns when a message may be sent, or ctx ends.
func (l *limiter) wait(ctx context.Context) {
	for {
		l.mu.Lock()
		now := time.Now()
		left := l.next.Sub(now)
		if left <= 0 {
			l.next, l.interval = now.Add(l.interval), max(l.least, l.interval*99/100)
		}
		l.mu.Unlock()
		if left <= 0 || !sleep(ctx, left) {
			return
		}
	}
}

func (l *limiter) backOff(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusals++
	l.interval = max(l.least, min(max(2*l.interval, 10*time.Millisecond), 2*time.Second))
	if until := time.Now().Add(d); until.After(l.next) {
		l.next = until
	}
}

func (l *limiter) refused() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refusals
}

// sleep reports whether it slept for all of d.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
