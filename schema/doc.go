// Package schema says which JSON values a schema allows: it checks values and
// makes them up.
//
// [For] gives the messages of one revision of the Model Context Protocol,
// [Load] those of a schema.json file, and [Compile] the schema of a tool. A
// [Generator] turns any of them, and a stream of bytes, into values that are
// valid, at a boundary, or wrong in one known way.
//
// Only params and results are checked. The JSON-RPC envelope is the caller's.
//
// A value that cannot be checked is taken as valid, since a false accusation
// costs more than a missed fault. That covers formats, patterns that Go cannot
// compile, values nested more than 64 deep, and schemas that would take
// exponential time.
//
// Nothing here starts a goroutine, reads a clock or follows a reference to
// another document. Everything but a Generator is safe for concurrent use.
package schema
