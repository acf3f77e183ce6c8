// Package e2e tests mcpfuzz as a user meets it: through go test, in a module outside the checkout.
package e2e
