package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	maxNotes = 2000
	maxTitle = 200
	maxBody  = 4000
)

type note struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Body  string `json:"body"`
}

func (n note) check() error {
	switch {
	case strings.TrimSpace(n.Title) == "":
		return errors.New("a note needs a title")
	case utf8.RuneCountInString(n.Title) > maxTitle:
		return fmt.Errorf("a title has at most %d characters", maxTitle)
	case utf8.RuneCountInString(n.Body) > maxBody:
		return fmt.Errorf("a body has at most %d characters", maxBody)
	}
	return nil
}

// A notebook hands out copies, so that handlers need no lock.
type notebook struct {
	mu    sync.Mutex
	notes []note
}

func (b *notebook) add(n note) (note, error) {
	if err := n.check(); err != nil {
		return note{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.notes) >= maxNotes {
		return note{}, errors.New("the notebook is full; delete a note first")
	}
	n.ID = "note_" + strings.ToLower(rand.Text()[:12])
	b.notes = append(b.notes, n)
	return n, nil
}

func (b *notebook) find(id string) (int, error) {
	i := slices.IndexFunc(b.notes, func(n note) bool { return n.ID == id })
	if i < 0 {
		return 0, fmt.Errorf("no note has the id %.64q", id)
	}
	return i, nil
}

func (b *notebook) get(id string) (note, error) { return b.edit(id, func(*note) {}) }

func (b *notebook) edit(id string, change func(*note)) (note, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i, err := b.find(id)
	if err != nil {
		return note{}, err
	}
	n := b.notes[i]
	change(&n)
	if err := n.check(); err != nil {
		return note{}, err
	}
	b.notes[i] = n
	return n, nil
}

func (b *notebook) remove(id string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	i, err := b.find(id)
	if err == nil {
		b.notes = slices.Delete(b.notes, i, i+1)
	}
	return err
}

func (b *notebook) newestFirst() []note {
	b.mu.Lock()
	defer b.mu.Unlock()
	notes := slices.Clone(b.notes)
	slices.Reverse(notes)
	return notes
}
