package arguments

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
)

// This file guesses from names and descriptions which tools belong together.

// words splits a name such as noteIds or list-notes into singular words in lower case.
func words(name string) (all []string) {
	var word []rune
	end := func() {
		text := string(word)
		if stem, plural := strings.CutSuffix(text, "ies"); plural {
			text = stem + "y"
		} else if !strings.HasSuffix(text, "ss") && !strings.HasSuffix(text, "us") {
			text = strings.TrimSuffix(text, "s")
		}
		if word = word[:0]; text != "" {
			all = append(all, text)
		}
	}
	afterLower := false
	for _, r := range name {
		if !unicode.IsLetter(r) || unicode.IsUpper(r) && afterLower {
			end()
		}
		if afterLower = unicode.IsLower(r); unicode.IsLetter(r) {
			word = append(word, unicode.ToLower(r))
		}
	}
	end()
	return all
}

func shared(a, b []string) (n int) {
	for _, word := range a {
		if slices.Contains(b, word) {
			n++
		}
	}
	return n
}

var (
	creatingVerbs = strings.Fields("create add new insert write put store save open start begin register make post upload set append")
	readingVerbs  = strings.Fields("list get read search find show describe query view count stat lookup export summary")
	removingVerbs = strings.Fields("delete remove close cancel drop clear reset archive end stop")
)

// Creates reports whether a tool seems to make something that others use.
func Creates(t *profile.Tool) bool { return shared(words(t.Name), creatingVerbs) > 0 }

// Removes reports whether a tool seems to do away with something.
func Removes(t *profile.Tool) bool { return shared(words(t.Name), removingVerbs) > 0 }

// Observes reports whether a tool is marked read-only, or seems to be.
func Observes(t *profile.Tool) bool {
	return t.ReadOnly || shared(words(t.Name), readingVerbs) > 0 && !Creates(t) && !Removes(t)
}

// nouns are what a tool is about: the words of its name, and of the names of its arguments.
func nouns(t *profile.Tool) (ofName, ofArguments []string) {
	isVerb := func(word string) bool {
		return slices.Contains(creatingVerbs, word) || slices.Contains(readingVerbs, word) || slices.Contains(removingVerbs, word)
	}
	for name := range t.InputTree().Get("properties").Members() {
		if ofArguments = append(ofArguments, words(name)...); len(ofArguments) > 40 {
			break
		}
	}
	return slices.DeleteFunc(words(t.Name), isVerb), ofArguments
}

// Related returns the other tools, those first that have most to do with t. Of very many, it takes those that are listed near t.
func Related(t *profile.Tool, tools []*profile.Tool) []*profile.Tool {
	const near = 50
	at := slices.Index(tools, t)
	tools = tools[max(0, at-near):min(len(tools), max(at, 0)+2*near)]
	name, arguments := nouns(t)
	scores := map[*profile.Tool]int{}
	for _, other := range tools {
		otherName, otherArguments := nouns(other)
		score := 3*shared(name, otherName) + 3*min(shared(otherName, arguments), 1) +
			shared(name, otherArguments) + min(shared(arguments, otherArguments), 2)
		if strings.Contains(t.Description, other.Name) || len(t.Input) < 8000 && bytes.Contains(t.Input, []byte(other.Name)) {
			score += 4
		}
		for _, params := range slices.Concat(t.Recipe, other.Recipe) { // what has succeeded says more than any name
			if strings.Contains(params, "${"+other.Name+" ") || strings.Contains(params, "${"+t.Name+" ") {
				score += 4
				break
			}
		}
		scores[other] = score
	}
	others := slices.DeleteFunc(slices.Clone(tools), func(other *profile.Tool) bool { return other.Name == t.Name })
	slices.SortStableFunc(others, func(a, b *profile.Tool) int { return scores[b] - scores[a] })
	return others
}

// Suppliers returns those of the tools that may give a value for an argument: each has succeeded
// with an argument of that name, or is named after what the argument stands for.
func Suppliers(argument string, tools []*profile.Tool) []*profile.Tool {
	nouns := withoutIDWords(words(argument))
	return slices.DeleteFunc(slices.Clone(tools), func(t *profile.Tool) bool {
		takesIt := len(t.Recipe) > 0 && strings.Contains(t.Recipe[len(t.Recipe)-1], `"`+argument+`":`)
		return !takesIt && shared(nouns, words(t.Name)) == 0
	})
}
