// Package peers tests Wheelhouse against programs that others wrote. The tests
// install those programs, so they need the build tag peers: run `make test-peers`.
//
// testdata/scripted.gguf is a model with scripted weights, which
// testdata/scripted-gguf.py writes. It exercises a real server's wire format.
package peers
