// Package sim is a seeded simulation of one server, its clients and a runner. It contains only tests.
//
// The store (on SQLite), run engine, model loop, hub, service, HTTP API, WebSocket and client are real. The network, model,
// tools, users and clock are simulated. A goroutine that would block on a simulated component or on the database blocks on the
// scheduler instead. In each step, the scheduler resumes one goroutine and waits until all goroutines are blocked again.
//
// Each seed runs twice: with a model agent on the server, and with a simulated coding agent on a runner. The runner, its spool, its
// protocol and the server's gateway are real. Their connection is simulated, in place of the WebSocket.
//
// A seed determines the clock and every choice of the scheduler. It does not determine IDs, or how Go interleaves goroutines
// within a step; the race detector covers those interleavings. A simulated crash keeps committed data, like SIGKILL. Power loss
// and PostgreSQL are not simulated.
//
// To replay one seed and print its steps, run `go test ./internal/sim -run Seeds -first 4711 -seeds 1 -v`.
package sim
