package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// stampFlags override what goes into each manifest.
type stampFlags struct {
	pipeline.Stamp
	annotations []string
}

func (f *stampFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.Source, "source", "", "`URL` to record as the source (default: the checkout's origin)")
	flags.StringVar(&f.Revision, "revision", "", "`revision` to record, as REF@sha1:COMMIT (default: the checkout's)")
	flags.StringArrayVarP(&f.annotations, "annotations", "a", nil, "`key=value` to add to the manifest; repeatable")
	flags.BoolVar(&f.Epoch, "reproducible", false, "record the Unix epoch as the creation time, not the commit's time")
	flags.StringVar(&f.MediaTypes, "media-types", "", "`set` of media types: flux, or oci for a registry that refuses those (default flux)")
}

func (f stampFlags) stamp() (pipeline.Stamp, error) {
	s := f.Stamp
	if s.MediaTypes != "" && s.MediaTypes != config.MediaTypesFlux && s.MediaTypes != config.MediaTypesOCI {
		return s, usagef("--media-types cannot be %q", s.MediaTypes).Fix("use flux or oci")
	}
	// The usual value is `git config remote.origin.url`, which in CI holds a token.
	s.Source = transport.Redact(s.Source)
	s.Annotations = map[string]string{}
	for _, pair := range f.annotations {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return s, usagef("annotation %q is not key=value", pair)
		}
		s.Annotations[key] = value
	}
	return s, nil
}
