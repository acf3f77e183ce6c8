package transcript

import (
	"errors"
	"fmt"
	"iter"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// ParamHeaderPrefix starts the name of each header that repeats an argument of a tool.
const ParamHeaderPrefix = "Mcp-Param-"

// A HeaderParam is a property of a tool's input that x-mcp-header puts in a header.
type HeaderParam struct {
	// Header is the whole name, spelled as net/http does.
	Header string
	Path   []string
	// Type is string, integer or boolean, or "" if the schema does not name exactly one.
	Type string
}

var headerToken = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

// HeaderParams returns the annotated properties of an input schema, or says which constraint an annotation breaks.
func HeaderParams(input *jsontree.Value) ([]HeaderParam, error) {
	var found headerParams
	if err := found.visit(input, nil, true); err != nil {
		return nil, err
	}
	return found, nil
}

type headerParams []HeaderParam

// visit goes through a schema. direct says that nothing but properties leads to it.
func (found *headerParams) visit(s *jsontree.Value, path []string, direct bool) error {
	if s.Get("x-mcp-header") != nil {
		if err := found.add(s, path, direct); err != nil {
			return fmt.Errorf("x-mcp-header %s %w", s.Get("x-mcp-header").Source(), err)
		}
	}
	for keyword, value := range s.Members() {
		for name, inner := range Subschemas(keyword, value) {
			if err := found.visit(inner, append(slices.Clip(path), name), direct && keyword == "properties"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (found *headerParams) add(s *jsontree.Value, path []string, direct bool) error {
	name := s.Get("x-mcp-header").Str()
	param := HeaderParam{Header: http.CanonicalHeaderKey(ParamHeaderPrefix + name), Path: path, Type: s.Get("type").Str()}
	unfit := func(kind *jsontree.Value) bool {
		return slices.Contains([]string{"number", "object", "array"}, kind.Str())
	}
	switch {
	case !headerToken.MatchString(name):
		return errors.New("is no header name")
	case !direct || len(path) == 0:
		return errors.New("is not on a property that only properties lead to")
	case unfit(s.Get("type")) || slices.ContainsFunc(s.Get("type").List(), unfit):
		return fmt.Errorf("is on %s, which is no string, integer or boolean", strings.Join(path, "."))
	case slices.ContainsFunc(*found, func(other HeaderParam) bool { return other.Header == param.Header }):
		return errors.New("is there twice")
	}
	*found = append(*found, param)
	return nil
}

// Subschemas yields the schemas that a keyword holds, with their names if they have any. Values such as a default hold none.
func Subschemas(keyword string, value *jsontree.Value) iter.Seq2[string, *jsontree.Value] {
	return func(yield func(string, *jsontree.Value) bool) {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			value.Members()(yield)
		case "items", "prefixItems", "contains", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			for _, inner := range append([]*jsontree.Value{value}, value.List()...) {
				if inner.Is(jsontree.Object) && !yield("", inner) {
					return
				}
			}
		}
	}
}
