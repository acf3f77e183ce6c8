package schema

// SafeAt reports whether a JSON value is as safe as those that a [Generator] makes, if it is put at path in a value of s.
// The path holds member names from the root, without list indexes. A word that is harmless
// as text is not harmless where s, or the member's name, calls for a host or a command.
func (s *Schema) SafeAt(path []string, value []byte) bool {
	v, err := decode(value)
	if err != nil {
		return false
	}
	byName := ""
	if len(path) > 0 {
		byName = formatByName(path[len(path)-1])
	}
	return safeValue(v, formats[byName]) && s.doc.safeIn(s.shape(), path, v, 0)
}

func (d *document) safeIn(s *shape, path []string, v any, depth int) bool {
	const deepest = 12
	if depth > deepest {
		return true // the name has been judged
	}
	for _, branch := range s.branches {
		if !d.safeIn(d.shape(branch), path, v, depth+4) {
			return false
		}
	}
	if len(s.parts) > 0 && s.array.rest != nil && !d.safeIn(d.shape(s.array.rest), path, v, depth+4) {
		return false
	}
	if len(path) == 0 {
		return safeValue(v, s.text.format)
	}
	for _, m := range s.object.members {
		if m.name == path[0] {
			return d.safeIn(d.shape(&m.value), path[1:], v, depth)
		}
	}
	return true
}
