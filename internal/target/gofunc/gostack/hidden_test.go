package gostack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpfuzz/mcpfuzz/internal/target/gofunc/gostack"
)

//go:noinline
func quotient(a, b int) int { return a / b }

func swallow(divisor int) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("internal panic: %v", v)
		}
	}()
	return fmt.Errorf("%d", quotient(1, divisor))
}

func TestHiddenPanic(t *testing.T) {
	stack := gostack.HiddenPanic(func() { _ = swallow(0) })
	if len(stack) < 2 || !strings.HasSuffix(stack[0].Func, ".quotient") || !strings.HasSuffix(stack[1].Func, ".swallow") {
		t.Errorf("stack = %v, want quotient and then swallow", stack)
	}
	if stack := gostack.HiddenPanic(func() { _ = swallow(1) }); stack != nil {
		t.Errorf("without a panic, stack = %v", stack)
	}
}
