package pattern

// MaxAlternatives bounds both the brace groups of a pattern and what they multiply to.
const MaxAlternatives = 256

// ExpandBraces spells out each alternative of {a,b} in a doublestar pattern.
// It reports false for a text that is past MaxAlternatives.
func ExpandBraces(text string) (all []string, ok bool) {
	var expand func(text string, groups int) bool
	expand = func(text string, groups int) bool {
		cuts := firstGroup(text)
		if cuts == nil {
			all = append(all, text)
			return len(all) <= MaxAlternatives
		}
		last := len(cuts) - 1
		for k := range last {
			if groups == MaxAlternatives || !expand(text[:cuts[0]]+text[cuts[k]+1:cuts[k+1]]+text[cuts[last]+1:], groups+1) {
				return false
			}
		}
		return true
	}
	if !expand(text, 0) {
		return nil, false
	}
	return all, true
}

// firstGroup returns the offsets of the braces and commas of text's first group, or nil.
func firstGroup(text string) []int {
	var cuts []int
	inClass := false
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case inClass || c == '[' && depth == 0:
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				cuts = []int{i}
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			return append(cuts, i)
		}
	}
	return nil
}
