// Package mcpfuzz holds the source of this module for the mcpfuzz command. To write a fuzz test, import package fuzz.
package mcpfuzz

import "embed"

// Source is what a fuzz test in a module of its own is built with, so that the command needs no clone and no download.
//
//go:embed go.mod go.sum LICENSE corpus fuzz schema all:internal
var Source embed.FS
