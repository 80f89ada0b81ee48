package config

// History says whether the moves of a tag are recorded.
type History int

// The settings of history.
const (
	// HistoryIfBegun records the moves of a tag that has a history, so that a run with no config leaves no gap in one.
	HistoryIfBegun History = iota
	HistoryOn
	HistoryOff
)

// or returns what the key `history` says, or h if that is not written.
func (h History) or(written *bool) History {
	switch {
	case written == nil:
		return h
	case *written:
		return HistoryOn
	}
	return HistoryOff
}

// KeepsHistory says whether the moves of the artifact's tags are recorded.
func (a Artifact) KeepsHistory() History { return a.Defaults.History.or(a.History) }

// KeepsHistory is the default for artifacts that c does not list, such as one that a saved report names.
func (c *Config) KeepsHistory() History { return defaultsByVersion[c.Version].History.or(c.History) }
