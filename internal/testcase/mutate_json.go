package testcase

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/mcpfuzz/mcpfuzz/internal/wire/jsontree"
)

// oneOfEachType has every JSON type, empty and not.
var oneOfEachType = []string{`null`, `true`, `false`, `0`, `-1`, `1.5`, `1e308`, `""`, `"a"`, `[]`, `[null]`, `["a"]`, `{}`, `{"a":null}`}

// awkwardText is valid in a JSON string, and often not in what the string is turned into: lone surrogates,
// control characters, line ends, a noncharacter, and the start of an escape.
var awkwardText = []string{`\ud800`, `\udfff`, `\udc00\ud800`, `\u0000`, `\u001b`, `\u007f`, `\r\n`, `\u2028`, `\uffff`, `%`, `\\`}

// mutateJSON changes one place in an object, at any depth.
func mutateJSON(r *rand.Rand, text string, donor *Case) string {
	const longest = 16 << 10
	root, err := jsontree.Parse(text)
	if err != nil || len(text) > longest {
		return text
	}
	if schemas := schemasIn(root); len(schemas) > 0 && r.IntN(2) == 0 {
		mutateSchema(r, choose(r, schemas))
		return root.String()
	}
	places := root.Places()
	if len(places) == 0 {
		root.Add("_meta", jsontree.MustParse(choose(r, oneOfEachType)))
		return root.String()
	}
	place := choose(r, places)
	value, grafts := place.Value(), valuesOf(donor, longest)
	switch n := r.IntN(8); {
	case n == 0:
		place.Remove()
	case n < 3 && len(grafts) > 0:
		graft := choose(r, grafts)
		if value.Is(jsontree.Object) && len(graft.Keys) > 0 {
			i := r.IntN(len(graft.Keys))
			value.Set(graft.Keys[i], graft.Items[i])
		} else {
			place.Replace(graft)
		}
	case n < 5 && value.Is(jsontree.String):
		characters := []rune(value.Str())
		at := r.IntN(len(characters) + 1)
		before, after := jsontree.Quote(string(characters[:at])), jsontree.Quote(string(characters[at:]))
		place.Replace(jsontree.MustParse(before[:len(before)-1] + choose(r, awkwardText) + after[1:]))
	case n < 5 && len(value.List()) > 0:
		value.Items = append(value.Items, jsontree.MustParse(choose(r, []string{choose(r, value.Items).String(), choose(r, oneOfEachType)})))
	default:
		place.Replace(jsontree.MustParse(choose(r, oneOfEachType)))
	}
	return root.String()
}

func choose[T any](r *rand.Rand, values []T) T { return values[r.IntN(len(values))] }

// valuesOf returns every JSON value in the steps of a case.
func valuesOf(c *Case, longest int) (values []*jsontree.Value) {
	for _, step := range c.Steps {
		if step.Form == JSON && len(step.Data) <= longest {
			jsontree.MustParse(step.Data).Walk(func(v *jsontree.Value) { values = append(values, v) })
		}
	}
	return values
}

// The keywords of JSON Schema, by the shape of their value.
var (
	schemaKeywords = []string{
		"items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames", "unevaluatedProperties",
	}
	listKeywords = []string{"allOf", "anyOf", "oneOf", "prefixItems"}
	mapKeywords  = []string{"properties", "$defs", "patternProperties", "dependentSchemas"}
	// A reference stays within the document, so that no target is asked to fetch anything.
	valueKeywords = map[string][]string{
		"type":     {`"object"`, `"array"`, `"string"`, `"integer"`, `"number"`, `"boolean"`, `"null"`, `["string","null"]`},
		"$ref":     {`"#"`, `"#/$defs/a"`, `"#/properties/a"`, `"#/missing"`, `"#a"`},
		"$anchor":  {`"a"`},
		"required": {`["a"]`, `["a","a"]`},
		"enum":     {`["a","b"]`, `[1,"a",null]`},
		"pattern":  {`"^a*$"`, `"("`, `"(?=a)"`},
		"format":   {`"email"`, `"uri"`, `"date-time"`, `"other"`},
		"const":    oneOfEachType, "default": oneOfEachType, "examples": oneOfEachType, "title": oneOfEachType,
		"minimum": numbers, "maximum": numbers, "exclusiveMinimum": numbers, "exclusiveMaximum": numbers, "multipleOf": numbers,
		"minLength": numbers, "maxLength": numbers, "minItems": numbers, "maxItems": numbers, "minProperties": numbers, "maxProperties": numbers,
		"uniqueItems": {`true`}, "dependentRequired": {`{"a":["b"]}`},
	}
	numbers           = []string{`0`, `1`, `-1`, `0.5`, `1e308`}
	valueKeywordNames = slices.Sorted(maps.Keys(valueKeywords))
)

// schemasIn returns the JSON Schemas in a message, such as inputSchema and requestedSchema, and all their subschemas.
func schemasIn(message *jsontree.Value) (schemas []*jsontree.Value) {
	var visit func(*jsontree.Value)
	visit = func(schema *jsontree.Value) {
		if !schema.Is(jsontree.Object) {
			return
		}
		schemas = append(schemas, schema)
		for keyword, value := range schema.Members() {
			if slices.Contains(schemaKeywords, keyword) {
				visit(value)
			} else if slices.Contains(listKeywords, keyword) || slices.Contains(mapKeywords, keyword) {
				for _, subschema := range value.Items {
					visit(subschema)
				}
			}
		}
	}
	message.Walk(func(v *jsontree.Value) {
		for name, member := range v.Members() {
			if strings.HasSuffix(name, "Schema") {
				visit(member)
			}
		}
	})
	return schemas
}

func mutateSchema(r *rand.Rand, schema *jsontree.Value) {
	keyword, value := randomKeyword(r, 2)
	schema.Set(keyword, jsontree.MustParse(value))
}

// randomKeyword returns a keyword and its value, which one time in five is of any type at all.
func randomKeyword(r *rand.Rand, depth int) (keyword, value string) {
	switch n := r.IntN(8); {
	case n == 0:
		keyword, value = choose(r, schemaKeywords), randomSchema(r, depth)
	case n == 1:
		keyword, value = choose(r, listKeywords), "["+randomSchema(r, depth)+","+randomSchema(r, depth)+"]"
	case n < 4:
		keyword, value = choose(r, []string{"properties", choose(r, mapKeywords)}), `{"a":`+randomSchema(r, depth)+"}"
	default:
		keyword = choose(r, valueKeywordNames)
		value = choose(r, valueKeywords[keyword])
	}
	if r.IntN(5) == 0 {
		value = choose(r, oneOfEachType)
	}
	return keyword, value
}

func randomSchema(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(5) == 0 {
		return choose(r, []string{`{}`, `true`, `false`, `null`})
	}
	schema := jsontree.MustParse(`{"type":` + choose(r, valueKeywords["type"]) + "}")
	keyword, value := randomKeyword(r, depth-1)
	schema.Set(keyword, jsontree.MustParse(value))
	return schema.String()
}
