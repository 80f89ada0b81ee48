// Package scenario holds no product code. Its tests run the scripts in
// testdata/script, the examples and the guides through the real command line.
//
// Scripts are in the language of github.com/rogpeppe/go-internal/testscript,
// with the commands of commands_test.go and servers_test.go added. Run one with
//
//	go test ./internal/cli/scenario -run Script/NAME
//
// and add -update to rewrite the files that its cmp lines expect.
package scenario
