package driver

import (
	"errors"
	"fmt"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Failed describes an exchange with a remote that did not end in a usable
// answer. It removes credentials from the addresses in cause.
func Failed(doing string, cause error) error {
	if report.IsLimit(cause) {
		return fmt.Errorf("%s: %w", doing, cause)
	}
	err := report.Remotef("%s: %w", doing, transport.Scrub(transport.Plain(cause)))
	switch {
	case transport.IsUntrusted(cause):
		return err.Fix("if a private CA signed the server's certificate, set caFile on the source")
	case transport.IsNotTLS(cause):
		return err.Fix("check the port, or write http:// for a server without TLS")
	case transport.IsUnreachable(cause):
		return err.Fix("check the host, the port and the network")
	case errors.Is(cause, transport.ErrWebPage):
		return err.Fix("use the address of the raw file, not that of a page about it; if it is right, check the server and any proxy before it")
	}
	return err
}

// NotCached explains ErrNotCached, or a selector that was never resolved. version may be "".
func NotCached(url, version string) error {
	if version != "" {
		url += " at " + version
	}
	return report.Errorf(report.RuleOffline, report.Place{}, "%s is not in the cache, and --offline forbids fetching it", url).
		Fix("run once without --offline, with the same cache directory")
}
