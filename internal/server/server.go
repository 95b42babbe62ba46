// Package server constructs the server's components, serves HTTP, and shuts them down in order.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"example.com/wheelhouse/internal/agent/catalog"
	"example.com/wheelhouse/internal/agent/registry"
	"example.com/wheelhouse/internal/approval"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/doctor"
	"example.com/wheelhouse/internal/highlight"
	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/hub"
	"example.com/wheelhouse/internal/mcpauth"
	"example.com/wheelhouse/internal/notify"
	"example.com/wheelhouse/internal/notify/push"
	"example.com/wheelhouse/internal/notify/webhook"
	"example.com/wheelhouse/internal/run"
	"example.com/wheelhouse/internal/runner/gateway"
	"example.com/wheelhouse/internal/runner/offers"
	"example.com/wheelhouse/internal/service"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/accounts"
	"example.com/wheelhouse/internal/store/database"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session/wire"
	"example.com/wheelhouse/web"
)

// shutdownTimeout is how long shutdown waits for running tool calls and open HTTP requests to finish.
const shutdownTimeout = 25 * time.Second

type Options struct {
	Addr, PublicURL, DataDir string
	// Store is a PostgreSQL URL or a SQLite directory. The default is DataDir.
	Store  string
	Config *config.Config
	// ConfigFile is the source of Config. Its Path is empty if Config came from flags.
	ConfigFile ConfigFile
	// OwnerToken, if not empty, is a bearer token that authenticates with the owner role.
	OwnerToken string
	// TLSCert and TLSKey are the paths of PEM files. If both are set, the server serves HTTPS on Addr.
	TLSCert, TLSKey string
	// PushTransport lets tests replace the default Web Push HTTP transport, which dials only public addresses.
	PushTransport http.RoundTripper
	// AlwaysCreateLoginLink creates the owner's login link at every start. Otherwise only a database's first start does.
	AlwaysCreateLoginLink bool
	// Ready is called once the server is listening, with the server's URL and the owner's login link, which may be zero.
	Ready func(url string, link wire.LoginLink)
}

// Run starts the server, and shuts it down gracefully when ctx is cancelled.
func Run(ctx context.Context, o Options) (err error) {
	s, err := database.Open(cmp.Or(o.Store, o.DataDir))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()

	// The listeners open before run.StartEngine resumes interrupted runs, so that a failure to bind has no side effects.
	listeners, ownSite, err := openListeners(ctx, o)
	if err != nil {
		return err
	}
	for _, listener := range listeners {
		defer listener.Close()
	}
	if err := s.Write(ctx, func(tx *eventlog.Tx) error { return accounts.SetInstallationURL(tx.Tx, ownSite.LocalURL()) }); err != nil {
		return err
	}
	credentials, err := auth.New(ctx, s.Store, ownSite, o.OwnerToken)
	if err != nil {
		return err
	}
	localHost, err := newTrackingHost(o)
	if err != nil {
		return err
	}
	watcher := o.ConfigFile.Watcher
	if watcher != nil {
		defer watcher.Close(localHost.checkConfigExposure)
	}
	environment := registry.Environment{Host: localHost, DataDir: o.DataDir, MCPTokens: mcpauth.Manager{Store: s.Store}}
	agents := catalog.New(o.Config, environment.New)
	defer agents.Close()
	pushChannel, err := push.NewChannel(ctx, s, ownSite, agents, o.PushTransport)
	if err != nil {
		return err
	}

	h := &hub.Hub{}
	s.AddObserver(func(c store.Commit) {
		if c.Gap {
			h.ResyncReaders()
		}
		if c.SharingChanged { // When SharingChanged is set, the commit's last mutation holds the session's Info.
			h.ResyncInboxAfterSharingChange(c.Mutations[len(c.Mutations)-1].Session)
		}
		h.Publish(c.SessionID, c.Mutations...)
	})
	svc := service.New(s, h, ownSite, agents)
	monitor := doctor.NewMonitor(ctx, o.ConfigFile.Path, o.Config, environment)
	defer monitor.Close()
	svc.ConfigurationMonitor = monitor
	link, err := svc.CreateStartupLoginLink(ctx, o.AlwaysCreateLoginLink)
	if err != nil {
		return err
	}
	hostCtx := context.WithoutCancel(ctx)
	localHost.listExtraHiddenPaths = func() []string { return listStartupLinkFiles(hostCtx, s.Store, link) }
	runners := gateway.New(ctx, s, agents)
	runners.ListProtectedPaths = localHost.listProtectedPaths
	machineLoader, err := offers.Start(ctx, s.Store, agents)
	if err != nil {
		return err
	}
	engine, err := run.StartEngine(s, h, agents)
	if err != nil {
		return err
	}
	runners.Start(engine, machineLoader)

	eraser := &database.Eraser{Store: s}
	defer eraser.Finish(context.WithoutCancel(ctx))
	var backgroundJobs sync.WaitGroup
	defer backgroundJobs.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	backgroundJobs.Go(func() { approval.RunExpiryJob(ctx, s) })
	backgroundJobs.Go(func() { database.RunCleanup(ctx, s) })
	backgroundJobs.Go(func() {
		s.PurgeAbandonedSessions(ctx)
		eraser.Run(ctx)
	})
	backgroundJobs.Go(func() { notify.RunQueue(ctx, s, pushChannel, webhook.NewChannel(s, ownSite, agents.Config)) })
	api := &httpapi.API{Service: svc, Auth: credentials, Highlighter: highlight.New(), Runners: runners, Build: web.BuildID(), ShutdownContext: ctx}
	backgroundJobs.Go(func() { machineLoader.Run(ctx, api.NotifyAgentsChanged) })
	handleChange := reloader{o.ConfigFile.Path, agents, monitor, localHost, api.CloseSockets}.handleChange
	svc.AcceptHeldContent = func(digest string) bool { return watcher != nil && watcher.AcceptHeldContent(digest, handleChange) }
	if watcher != nil {
		backgroundJobs.Go(func() { watcher.Run(ctx, localHost.checkConfigExposure, handleChange) })
	}

	httpServer := &http.Server{
		Handler:           newRootHandler(api, agents, s, ownSite),
		ReadHeaderTimeout: 30 * time.Second,
		MaxHeaderBytes:    64 << 10,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	serveErrors := make(chan error, len(listeners))
	for _, listener := range listeners {
		go func() { serveErrors <- httpServer.Serve(listener) }()
	}
	o.Ready(ownSite.URL("/"), link)

	select {
	case err = <-serveErrors:
	case <-ctx.Done():
	}
	stop()
	shutDownGracefully(context.WithoutCancel(ctx), httpServer, engine, runners)
	return err
}

func shutDownGracefully(ctx context.Context, httpServer *http.Server, engine *run.Engine, runners *gateway.Gateway) {
	ctx, cancel := context.WithTimeout(ctx, shutdownTimeout)
	defer cancel()
	var parts sync.WaitGroup
	parts.Go(runners.Close)
	parts.Go(func() {
		if err := engine.Shutdown(ctx); err != nil {
			slog.Warn("engine shutdown failed", "error", err)
		}
	})
	parts.Go(func() {
		if httpServer.Shutdown(ctx) != nil {
			_ = httpServer.Close() // Aborts the requests that outlast shutdownTimeout.
		}
	})
	parts.Wait()
}
