package server

import (
	"net/http"

	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/httpapi/pages"
	"example.com/wheelhouse/internal/httpapi/site"
	"example.com/wheelhouse/internal/service"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/web"
)

func newRootHandler(api *httpapi.API, agents *catalog.Catalog, s *eventlog.Store, ownSite *site.Site) http.Handler {
	v1 := api.Handler()

	getSingleSignOn := func() *auth.SingleSignOn {
		if settings := agents.Config().OIDC; settings != nil {
			return &auth.SingleSignOn{Auth: api.Auth, OIDC: *settings, ProvisionUser: service.ProvisionUser}
		}
		return nil
	}

	app := http.NewServeMux()
	app.Handle("/v1/stream", v1)
	app.Handle("/v1/runner", v1)
	app.Handle("/v1/", gzhttp.GzipHandler(v1))
	app.Handle(web.AssetsPath, web.Assets())
	app.Handle("GET "+web.WorkerPath, web.Worker(ownSite.Prefix()))
	app.Handle("GET "+web.ManifestPath, web.Manifest(ownSite.Prefix()))
	htmlPages := &pages.Pages{Service: api.Service, Auth: api.Auth, Site: ownSite, GetSingleSignOn: getSingleSignOn, Highlighter: api.Highlighter.HighlightBlock}
	app.Handle("/", httpapi.RejectWebSocketUpgrades(gzhttp.GzipHandler(htmlPages.Handler())))

	// Health checks skip the Host check: they disclose no data, and a load balancer may use any host name.
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", serveLiveness)
	mux.Handle("GET /readyz", newReadinessHandler(api.ShutdownContext, s))
	nodeMetrics := newMetrics(s, api.CountOpenSockets)
	app.Handle("GET /metrics", api.RequirePermission(auth.ReadMetrics, promhttp.HandlerFor(nodeMetrics.registry, promhttp.HandlerOpts{})))
	mux.Handle("/", nodeMetrics.instrumentHandler(httpapi.BlockCrossSite(ownSite, web.CSP(), httpapi.LimitBodyMemory(app))))
	return httpapi.EnforceDeadlines(ownSite.StripPrefix(mux))
}
