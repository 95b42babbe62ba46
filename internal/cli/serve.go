package cli

import (
	"log/slog"
	"os"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/server"
	"example.com/wheelhouse/session/wire"
	"example.com/wheelhouse/web"
)

func newServeCommand() *cobra.Command {
	var options server.Options
	var agents agentFlags
	var dataLocation storeLocation
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the app and run the agents",
		Long:  "Serve the app and run the agents. With no configuration it offers a scripted demo.\nWHEELHOUSE_TOKEN, if set, is accepted as an owner's token. It must have at least 16 characters.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			disableExitOnSIGPIPE() // A closed log pipe must not prevent a graceful shutdown.
			slog.SetDefault(slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
			dataLocation.database = eraseProcessArgument(dataLocation.database)
			if options.Store, err = dataLocation.resolveURLOrDirectory(); err != nil {
				return err
			}
			options.DataDir = dataLocation.dir
			if err := web.Check(); err != nil {
				slog.Warn(err.Error())
			}
			options.OwnerToken = getTokenFromEnv()
			parseConfig := func(content []byte) (*config.Config, error) {
				c, err := agents.loadConfig(func(path string) (*config.Config, error) { return config.Parse(path, content) })
				if err == nil {
					c.WithholdSecretsFromCodingAgents(options.OwnerToken, options.Store)
				}
				return c, err
			}
			if options.ConfigFile.Path = agents.file; agents.file == "" {
				options.Config, err = parseConfig(nil)
			} else if err = agents.rejectConflictingFlags(); err == nil {
				options.ConfigFile.Watcher, options.Config, err = config.NewWatcher(agents.file, options.DataDir, parseConfig)
			}
			if err != nil {
				return err
			}
			if err := auth.ValidateOwnerToken(options.OwnerToken); err != nil {
				return err
			}
			options.AlwaysCreateLoginLink = isatty.IsTerminal(os.Stdout.Fd())
			options.Ready = func(url string, link wire.LoginLink) { printStartupMessage(cmd.OutOrStdout(), url, link) }
			return server.Run(cmd.Context(), options)
		},
	}
	addStoreLocationFlags(cmd, &dataLocation)
	flags := cmd.Flags()
	flags.StringVar(&options.Addr, "addr", "127.0.0.1:8321", "the `host:port` to listen on")
	flags.StringVar(&options.PublicURL, "public-url", "", "the `URL` that browsers use, if it is not --addr")
	flags.StringVar(&options.TLSCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&options.TLSKey, "tls-key", "", "the PEM `file` with the key for --tls-cert")
	agents.registerFlags(cmd)
	return cmd
}
