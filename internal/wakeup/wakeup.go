// Package wakeup signals a waiting goroutine without blocking the sender.
package wakeup

// Send sends to channel, which has a buffer of one, unless a signal is already pending. It does nothing if channel is nil.
func Send(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
