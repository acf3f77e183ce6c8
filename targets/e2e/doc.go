// Package e2e tests mcpfuzz as a user meets it: through go test, in a module outside the checkout.
// Most of these tests take minutes, and need the build tag e2e.
package e2e
