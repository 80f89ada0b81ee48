package guard

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// hasLeave reports whether check.allowDelete names an object, in the artifact that is guarded or in the one that holds it.
func (j *Judge) hasLeave(id kube.ID, holder *cluster.Artifact) bool {
	matches := func(g config.ObjectGlob) bool { return g.Matches(id) }
	return slices.ContainsFunc(j.Config.Check.AllowDelete, matches) ||
		holder != nil && slices.ContainsFunc(holder.Config.Check.AllowDelete, matches)
}

// ownerHasLeave reports whether an owner has leave, or one above it.
func (j *Judge) ownerHasLeave(o *cluster.Owner) bool {
	for ; o != nil; o = o.Parent {
		if j.hasLeave(idOf(o), o.Declarer()) || j.hasLeave(idOf(o), o.Artifact) {
			return true
		}
	}
	return false
}

func idOf(o *cluster.Owner) kube.ID {
	return kube.ID{Group: flux.KustomizeGroup, Kind: o.ID.Kind, Namespace: o.ID.Namespace, Name: o.ID.Name}
}

// refuse makes an error of a warning, unless --allow-delete is given. Its remedy has the line that gives leave for ids.
func (j *Judge) refuse(f report.Finding, ids []kube.ID) report.Finding {
	if !j.AllowDelete {
		f.Severity = report.SeverityError
	}
	return j.advise(f, ids)
}

func (j *Judge) advise(f report.Finding, ids []kube.ID) report.Finding {
	if j.AllowDelete {
		f.Remedy = ""
		return f
	}
	if f.Remedy != "" {
		f.Remedy += "; "
	}
	f.Remedy += "if this is meant, add --allow-delete"
	// An artifact that flags describe has no place in a file.
	if j.Config.At.File != "" && len(ids) > 0 {
		f.Place = j.Config.Of("check")
		f.Remedy += ", or allow it in the config, under check: allowDelete: [" + strings.Join(globsOf(ids), ", ") + "]"
	}
	return f
}

// mostGlobs is how many objects a remedy names one by one. Beyond it, a glob stands for a kind in a namespace.
const mostGlobs = 20

// globsOf returns the entries of check.allowDelete that name some objects, as YAML.
func globsOf(ids []kube.ID) []string {
	kindOf := func(id kube.ID) kube.ID { return kube.ID{Kind: id.Kind, Namespace: id.Namespace} }
	alike := map[kube.ID]int{}
	for _, id := range ids {
		alike[kindOf(id)]++
	}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	globs := make([]string, len(ids))
	for i, id := range ids {
		globs[i] = escape.Replace(id.String())
		if len(ids) > mostGlobs && alike[kindOf(id)] > 1 {
			globs[i] = escape.Replace(kindOf(id).String()) + "*"
		}
		if !plainRE.MatchString(globs[i]) {
			globs[i] = strconv.Quote(globs[i])
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

// plainRE matches what needs no quotes in a YAML list.
var plainRE = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9./*-]*$`)

// mostNames is how many objects a message names. The report has them all.
const mostNames = 8
