package schema

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// The values of resultType that the core protocol defines.
const (
	resultComplete      = "complete"
	resultInputRequired = "input_required"
)

// A Method is a request or notification that one side may send.
type Method struct {
	Name           string
	Notification   bool
	ParamsRequired bool

	protocol       *Protocol
	definition     string
	params, result func() *Schema
}

func (p *Protocol) findMethods(side string) []*Method {
	var methods []*Method
	seen := map[string]bool{}
	var visit func(definition string, notification bool)
	visit = func(definition string, notification bool) {
		if seen[definition] {
			return
		}
		seen[definition] = true
		t := p.source(definition)
		if name, ok := child(t, "properties", "method")["const"].(string); ok {
			m := &Method{Name: name, Notification: notification, protocol: p, definition: definition}
			m.ParamsRequired = slices.Contains(stringList(t["required"]), "params")
			m.params, m.result = sync.OnceValue(m.findParams), sync.OnceValue(m.findResult)
			methods = append(methods, m)
			return
		}
		// A union of one is written as the message itself, or as a reference.
		anyOf, _ := t["anyOf"].([]any)
		oneOf, _ := t["oneOf"].([]any)
		for _, branch := range slices.Concat([]any{t}, anyOf, oneOf) {
			branch, _ := branch.(tree)
			if ref, ok := branch["$ref"].(string); ok {
				visit(path.Base(ref), notification)
			}
		}
	}
	visit(side+"Request", false)
	visit(side+"Notification", true)
	return methods
}

// findParams joins the method's own params to those of every message, because
// the older revisions describe _meta only there.
func (m *Method) findParams() *Schema {
	envelope := "JSONRPCRequest"
	if m.Notification {
		envelope = "JSONRPCNotification"
	}
	both := blank()
	both.Types = []string{"object"}
	for _, name := range []string{m.definition, envelope} {
		if def := m.protocol.Definition(name); def != nil && def.compiled.Properties["params"] != nil {
			both.AllOf = append(both.AllOf, def.compiled.Properties["params"])
		}
	}
	if m.protocol.extension && !m.Notification {
		both.AllOf = append(both.AllOf, m.protocol.Definition("RequestParams").compiled)
	}
	return m.protocol.doc.schema(both)
}

func (m *Method) findResult() *Schema {
	if m.Notification {
		return nil
	}
	for _, name := range []string{strings.TrimSuffix(m.definition, "Request") + "Result", "Result"} {
		if def := m.protocol.Definition(name); def != nil {
			return def
		}
	}
	return m.protocol.doc.schema(blank())
}

// Params returns the schema of the method's params. It is never nil.
func (m *Method) Params() *Schema { return m.params() }

// Result returns the schema of the ordinary, complete result, or nil for a notification.
func (m *Method) Result() *Schema { return m.result() }

// CheckParams validates params; nil means that the member is absent.
// The error, if any, is an [*Invalid].
func (m *Method) CheckParams(params []byte) error {
	switch {
	case params != nil:
		return m.Params().Validate(params)
	case m.ParamsRequired:
		return &Invalid{Reason: "params are missing"}
	}
	return nil
}

// CheckResult validates a result. Where the revision has them it also accepts
// a request for input, an extension's result type, and a task from a method
// that can start one. The error, if any, is an [*Invalid].
func (m *Method) CheckResult(result []byte) error {
	if m.Notification {
		return &Invalid{Reason: "a notification has no result"}
	}
	var d decoder
	v, err := d.document(result)
	if err != nil || d.tooLarge {
		return err
	}
	members, _ := v.(tree)
	if kind, ok := members["resultType"].(string); ok && kind != resultComplete {
		if input := m.protocol.Definition("InputRequiredResult"); input != nil {
			if kind == resultInputRequired {
				return input.check(v)
			}
			if kind == resultTask {
				return Tasks().Definition("CreateTaskResult").check(v)
			}
			if base := m.protocol.Definition("Result"); base != nil {
				return base.check(v)
			}
		}
	}
	err = m.Result().check(v)
	if _, ok := members["task"]; ok && err != nil && m.Params().shape().declares("task") {
		if task := m.protocol.Definition("CreateTaskResult"); task != nil {
			return task.check(v)
		}
	}
	return err
}
