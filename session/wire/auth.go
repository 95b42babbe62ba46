package wire

import (
	"strings"
	"time"
)

// A browser sends its device secret together with its sign-in cookie. The cookie alone grants no access.
const (
	// DeviceSecretHeader carries the device secret in the response to a sign-in, and in each later request.
	DeviceSecretHeader = "Wheelhouse-Device-Secret" //nolint:gosec // A header name.
	// NoDeviceSecret is the value that a browser sends if it has no device secret.
	NoDeviceSecret = "none"
	// Browsers cannot add a header to a WebSocket handshake. They offer two subprotocols instead: Subprotocol, which the server
	// selects, and DeviceSecretSubprotocolPrefix followed by the device secret.
	Subprotocol                   = "wheelhouse"
	DeviceSecretSubprotocolPrefix = "wheelhouse.device."
)

// Login is the body of POST /v1/login, which sets the sign-in cookie and [DeviceSecretHeader], and returns a [Principal].
// POST /v1/logout invalidates both.
type Login struct {
	// Token is an API token, the secret of a sign-in link, or a pairing code.
	Token string `json:"token"`
}

// Role determines a credential's permissions.
type Role string

// Values of [Role].
const (
	// OwnerRole has a member's permissions and also manages users, tokens and agent-wide rules.
	OwnerRole Role = "owner"
	// MemberRole may create sessions, and may send messages and decide approvals in sessions that it can read.
	MemberRole Role = "member"
	// ViewerRole may read shared sessions.
	ViewerRole Role = "viewer"
	// AgentRole may request approvals and read the decisions on its own requests. It can never decide one.
	AgentRole Role = "agent"
	// RunnerRole may open the runner socket, and nothing else. Each token with this role is one [Machine].
	RunnerRole Role = "runner"
)

// Principal is the authenticated identity of a request. It is the response of GET /v1/me.
type Principal struct {
	// ID identifies the credential.
	ID   string `json:"id"`
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Person is the user ID recorded as session owner and message author for this principal. For a token with the owner role,
	// Person is the user who created the token. For any other token, Person is "token:NAME", or "token:NAME#N" if the name was reused.
	Person string `json:"person"`
	// Until is when a browser's sign-in expires.
	Until time.Time `json:"until,omitzero"`
	// CaseSensitiveName means that a user or token from an older version has the same name in another case. Only the server sets it.
	CaseSensitiveName bool `json:"-"`
}

// ActorName returns the name recorded in p's decisions and audit records: a token's name, or a user's ID.
func (p Principal) ActorName() string {
	if strings.HasPrefix(p.Person, p.Name+"#") {
		return p.Person
	}
	return p.Name
}

// NewToken is the body of POST /v1/tokens, which returns a [Token].
type NewToken struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// KeepSessions gives the token the identity, and so the sessions, of the last revoked token with the same name.
	KeepSessions bool `json:"keep_sessions,omitempty"`
}

// Token is an item of GET /v1/tokens. DELETE /v1/tokens/{id} revokes one.
type Token struct {
	Principal
	CreatedAt time.Time `json:"created_at"`
	// Secret is returned only once, when the token is created.
	Secret string `json:"token,omitempty"`
}

// LoginLink is a single-use sign-in URL. It is the response of POST /v1/login-links.
type LoginLink struct {
	URL string `json:"url"`
	// User is the name of the user or token that the link signs in.
	User      string    `json:"user,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
}
