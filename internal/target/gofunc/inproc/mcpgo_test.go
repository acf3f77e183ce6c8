package inproc

import (
	"reflect"
	"testing"
	"testing/synctest"
	"time"
	"unsafe"
)

type sharedSession struct {
	name   string
	events chan int
	unused chan int
}

func TestLinkedStruct(t *testing.T) {
	want := reflect.TypeOf(&sharedSession{}).Elem()
	if got := linkedStruct(want.PkgPath(), "sharedSession"); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := linkedStruct(mcpgoServer, "sharedSession"); got != nil {
		t.Errorf("got %v from another package", got)
	}
	if mcpgoChannel() != nil {
		t.Error("a binary without mcp-go has its channel")
	}
}

func TestARenewedChannelLetsTimePass(t *testing.T) {
	session := &sharedSession{name: "stdio", events: make(chan int, 3)}
	first := session.events
	first <- 1
	channel := channelField(reflect.TypeOf(*session), unsafe.Pointer(session), "events")
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			channel.renew()
			defer channel.restore()
			if session.events == first || cap(session.events) != 3 {
				t.Fatalf("got the first channel, or room for %d", cap(session.events))
			}
			select {
			case <-session.events:
				t.Error("an earlier event has come through")
			case <-time.After(time.Hour):
			}
		})
	}
	if session.events != first {
		t.Error("the first channel is not back")
	}
}

func TestOtherFieldsAreLeftAlone(t *testing.T) {
	session := &sharedSession{name: "stdio", unused: nil}
	for _, name := range []string{"name", "unused", "missing"} {
		if channelField(reflect.TypeOf(*session), unsafe.Pointer(session), name) != nil {
			t.Errorf("%s is taken for a channel", name)
		}
	}
}
