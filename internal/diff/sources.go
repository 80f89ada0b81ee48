package diff

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/report"
)

// sourceMoves returns the sources and remote bases that both versions read, at different revisions.
func sourceMoves(p Pair) []report.SourceMove {
	if p.Before == nil || p.After == nil {
		return nil
	}
	before, after := p.Before.Artifact.Content.Pins(), p.After.Artifact.Content.Pins()
	index := func(pins []compose.Pin, name string) int {
		return slices.IndexFunc(pins, func(pin compose.Pin) bool { return pin.Name == name })
	}
	var moves []report.SourceMove
	for _, now := range after {
		name, i := now.Name, index(before, now.Name)
		if i < 0 && now.URL != "" {
			// The name of a remote base changes with its ref.
			name = now.URL
			i = slices.IndexFunc(before, func(pin compose.Pin) bool { return pin.URL == now.URL && index(after, pin.Name) < 0 })
		}
		if i >= 0 && before[i].Revision != now.Revision {
			moves = append(moves, report.SourceMove{Name: name, From: before[i].Revision, To: now.Revision, Artifacts: []string{p.Name}})
		}
	}
	return moves
}

// groupMoves lists each move once, with all its artifacts.
func groupMoves(moves []report.SourceMove) []report.SourceMove {
	var groups []report.SourceMove
	for _, m := range moves {
		i := slices.IndexFunc(groups, func(g report.SourceMove) bool { return g.Name == m.Name && g.From == m.From && g.To == m.To })
		if i < 0 {
			groups = append(groups, m)
		} else {
			groups[i].Artifacts = slices.Compact(append(groups[i].Artifacts, m.Artifacts...))
		}
	}
	return groups
}
