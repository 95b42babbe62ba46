package cli

import (
	"context"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"example.com/wheelhouse/client"
	"example.com/wheelhouse/internal/auth"
	"example.com/wheelhouse/session/wire"
)

const ownerAccessHelp = "On the server's machine it needs only the data directory; elsewhere, WHEELHOUSE_URL and an owner's WHEELHOUSE_TOKEN."

// obtainURLAndToken returns WHEELHOUSE_URL and WHEELHOUSE_TOKEN, or else the URL and a temporary owner token of the server whose
// data is at l.
func (l *storeLocation) obtainURLAndToken(ctx context.Context) (url, token string, err error) {
	if token = getTokenFromEnv(); token != "" && !l.hasDataOrDatabaseFlag() {
		return getServerURL(), token, nil
	}
	resolved, err := l.resolveURLOrDirectory()
	if err != nil {
		return "", "", err
	}
	return auth.AuthenticateLocally(ctx, resolved)
}

func (l *storeLocation) connectAsOwner(ctx context.Context) (*client.Client, error) {
	url, token, err := l.obtainURLAndToken(ctx)
	if err != nil {
		return nil, err
	}
	return client.New(url, token)
}

// withOwnerClient returns a cobra RunE function that calls action with a client that has the owner role.
func withOwnerClient(dataLocation *storeLocation, action func(cmd *cobra.Command, c *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		c, err := dataLocation.connectAsOwner(cmd.Context())
		if err != nil {
			return err
		}
		// c.Me fails immediately if the server is down, whereas the client would keep retrying a write request.
		if _, err := c.Me(cmd.Context()); err != nil {
			return err
		}
		return action(cmd, c, args)
	}
}

func newTokenCommand() *cobra.Command {
	var dataLocation storeLocation
	var role string
	var keepSessions bool
	create := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a token and print its secret, which is shown only once",
		Args:  cobra.ExactArgs(1),
		RunE: withOwnerClient(&dataLocation, func(cmd *cobra.Command, c *client.Client, args []string) error {
			token, err := c.CreateToken(cmd.Context(), wire.NewToken{Name: args[0], Role: wire.Role(role), KeepSessions: keepSessions})
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), token.Secret)
			}
			return err
		}),
	}
	create.Flags().StringVar(&role, "role", string(wire.AgentRole), `"agent" can ask and read its own answers; "runner" connects a machine; "viewer", "member" and "owner" are as for people`)
	create.Flags().BoolVar(&keepSessions, "keep-sessions", false, "take over the sessions and requests of the last revoked token with this name")

	list := &cobra.Command{
		Use:   "list",
		Short: "List the tokens",
		Args:  cobra.NoArgs,
		RunE: withOwnerClient(&dataLocation, func(cmd *cobra.Command, c *client.Client, _ []string) error {
			tokens, err := c.Tokens(cmd.Context())
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "NAME\tROLE\tCREATED")
			for _, token := range tokens {
				fmt.Fprintf(table, "%s\t%s\t%s\n", token.Name, token.Role, token.CreatedAt.Local().Format(time.DateTime))
			}
			return table.Flush()
		}),
	}
	revoke := &cobra.Command{
		Use:   "revoke NAME",
		Short: "Revoke a token and the sign-ins made with it",
		Args:  cobra.ExactArgs(1),
		RunE: withOwnerClient(&dataLocation, func(cmd *cobra.Command, c *client.Client, args []string) error {
			return c.RevokeToken(cmd.Context(), args[0])
		}),
	}

	cmd := &cobra.Command{Use: "token", Short: "Make, list and revoke named tokens", Long: "Make, list and revoke named tokens.\n" + ownerAccessHelp}
	addStoreLocationFlags(cmd, &dataLocation)
	cmd.AddCommand(create, list, revoke)
	return cmd
}
