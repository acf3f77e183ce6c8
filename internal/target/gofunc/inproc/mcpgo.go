package inproc

import (
	"reflect"
	"sync"
	"unsafe"
)

// Older releases of mcp-go serve stdio from one session for the whole process, whose channel is made as the package
// loads. A goroutine that waits on a channel from outside its bubble stops the clock. So each session gets a channel
// of its own, as it would in a new process. The SDK has no API for that, and cannot be imported here.

const mcpgoServer = "github.com/mark3labs/mcp-go/server"

// The linker gives this the address of the SDK's variable. Without the SDK it is empty, and is never read.
//
//go:linkname mcpgoSession github.com/mark3labs/mcp-go/server.stdioSessionInstance
var mcpgoSession [0]byte

// The Go project keeps these two stable for outside callers; see go.dev/issue/67401.
//
//go:linkname typelinks reflect.typelinks
func typelinks() (sections []unsafe.Pointer, offsets [][]int32)

//go:linkname toType reflect.toType
func toType(descriptor unsafe.Pointer) reflect.Type

// linkedStruct returns a struct type of this binary by its name, or nil. Only those that are pointed to are listed.
func linkedStruct(pkg, name string) reflect.Type {
	sections, offsets := typelinks()
	for i, section := range sections {
		for _, offset := range offsets[i] {
			t := toType(unsafe.Add(section, offset))
			if t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct && t.Elem().Name() == name && t.Elem().PkgPath() == pkg {
				return t.Elem()
			}
		}
	}
	return nil
}

// A globalChannel is a package-level variable, or a field of one, that holds a channel.
type globalChannel struct {
	address  *unsafe.Pointer
	original reflect.Value
}

// mcpgoChannel returns nil if the binary has no such release. The layout is read from the type, since releases differ in it.
var mcpgoChannel = sync.OnceValue(func() *globalChannel {
	return channelField(linkedStruct(mcpgoServer, "stdioSession"), unsafe.Pointer(&mcpgoSession), "notifications")
})

// channelField returns a field of the struct of type t at an address, or nil if that field holds no channel.
func channelField(t reflect.Type, address unsafe.Pointer, name string) *globalChannel {
	if t == nil {
		return nil
	}
	field, ok := t.FieldByName(name)
	if !ok || len(field.Index) != 1 || field.Type.Kind() != reflect.Chan || field.Type.ChanDir() != reflect.BothDir {
		return nil
	}
	address = reflect.NewAt(t, address).Elem().Field(field.Index[0]).Addr().UnsafePointer()
	original := reflect.ValueOf(reflect.NewAt(field.Type, address).Elem().Interface())
	if original.IsNil() {
		return nil
	}
	return &globalChannel{(*unsafe.Pointer)(address), original}
}

// renew puts in an empty channel that belongs to the caller's bubble.
func (c *globalChannel) renew() {
	if c != nil {
		c.set(reflect.MakeChan(c.original.Type(), c.original.Cap()).UnsafePointer())
	}
}

// restore puts the first channel back, since code outside a bubble dies if it touches one from inside.
func (c *globalChannel) restore() {
	if c != nil {
		c.set(c.original.UnsafePointer())
	}
}

// The SDK reads the variable without a lock. The race detector must not blame it for a write of ours.
//
//go:norace
func (c *globalChannel) set(channel unsafe.Pointer) { *c.address = channel }
