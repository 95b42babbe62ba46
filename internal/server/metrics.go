package server

import (
	"context"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session"
)

// metrics holds this node's Prometheus metrics. No label contains text from a user or a model.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.HistogramVec
}

func newMetrics(s *eventlog.Store, countSockets func() int) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(prometheus.WrapRegistererWithPrefix("wheelhouse_", m.registry))
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "sockets", Help: "Open WebSockets on this node."}, func() float64 { return float64(countSockets()) })
	m.requests = factory.NewHistogramVec(prometheus.HistogramOpts{Name: "request_duration_seconds", Help: "Duration of HTTP requests."}, []string{"method", "code"})

	addCountGauge := func(name, help string, pick func(session.Counts) int) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			counts, _ := readInboxCounts(context.Background(), s) // The error is ignored because /readyz reports database failures.
			return float64(pick(counts))
		})
	}
	addCountGauge("sessions", "Sessions on all nodes.", func(c session.Counts) int { return c.Sessions })
	addCountGauge("pending_approvals", "Pending approval requests on all nodes.", func(c session.Counts) int { return c.Approvals })

	events := factory.NewCounterVec(prometheus.CounterOpts{Name: "events_total", Help: "Events committed by any node since this one started."}, []string{"type"})
	s.AddObserver(func(commit store.Commit) {
		for _, mutation := range commit.Mutations {
			if mutation.Event != nil {
				events.WithLabelValues(string(mutation.Event.Type)).Inc()
			}
		}
	})
	return m
}

// instrumentHandler records the duration of every request except WebSocket handshakes.
func (m *metrics) instrumentHandler(next http.Handler) http.Handler {
	timed := promhttp.InstrumentHandlerDuration(m.requests, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if httpapi.IsWebSocketUpgrade(r) {
			next.ServeHTTP(w, r)
		} else {
			timed.ServeHTTP(w, r)
		}
	})
}

func readInboxCounts(ctx context.Context, s *eventlog.Store) (session.Counts, error) {
	return s.Read(ctx, func(v *store.View) (session.Counts, error) {
		return eventlog.CountInbox(v, eventlog.Audience{Everything: true})
	})
}
