package server

import (
	"net/url"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/wheelhouse/internal/host"
	"example.com/wheelhouse/internal/host/sandbox"
	"example.com/wheelhouse/internal/store"
)

// NewHost returns the local host, which keeps the files and credentials that o names from child processes.
func NewHost(o Options) (host.Local, error) {
	local := host.Local{ServerPaths: sandbox.ServerPaths{Hidden: []string{o.DataDir, o.TLSKey}, ReadOnly: []string{o.ConfigFile.Path, o.TLSCert}}}
	if store.IsPostgres(o.Store) {
		local.ServerPaths.Hidden = append(local.ServerPaths.Hidden, listPostgresPaths(o.Store)...)
		for _, variable := range os.Environ() {
			if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
				local.ServerVariables = append(local.ServerVariables, name)
			}
		}
	}
	var err error
	local.ServerPaths, err = local.ServerPaths.MakeAbsolute()
	return local, err
}

// listPostgresPaths returns the files from which a client of databaseURL can read credentials, the database's Unix sockets,
// which may authenticate a client by its user id alone, and the default data directories, which a child of root could read.
func listPostgresPaths(databaseURL string) []string {
	paths := []string{os.Getenv("PGPASSFILE"), os.Getenv("PGSERVICEFILE"), os.Getenv("PGSSLKEY"), "/var/lib/postgresql", "/var/lib/pgsql", "/var/lib/postgres"}
	if home, err := os.UserHomeDir(); err == nil {
		paths = append(paths, home+"/.pgpass", home+"/.pg_service.conf", home+"/.postgresql")
	}
	if parsed, err := url.Parse(databaseURL); err == nil {
		paths = append(paths, parsed.Query().Get("passfile"), parsed.Query().Get("servicefile"), parsed.Query().Get("sslkey"))
	}
	if settings, err := pgconn.ParseConfig(databaseURL); err == nil {
		for _, target := range append(settings.Fallbacks, &pgconn.FallbackConfig{Host: settings.Host, Port: settings.Port}) {
			// A database that the server reaches over TCP may also listen in a default socket directory.
			for _, directory := range []string{target.Host, "/run/postgresql", "/tmp"} {
				if network, address := pgconn.NetworkAddress(directory, target.Port); network == "unix" {
					paths = append(paths, address)
				}
			}
		}
	}
	return paths
}
