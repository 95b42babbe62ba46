package httpapi_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/session/wire"
)

// callerNames lists the callers for which statusByCaller holds a status. "author" is the member who owns the session. "author"
// and "approver" may decide the agent's approvals. "program" is an API token with the agent role.
var callerNames = [...]string{"nobody", "program", "viewer", "author", "member", "owner", "approver"}

// statusByCaller holds the HTTP status for each of callerNames. 200 stands for any 2xx status.
type statusByCaller [len(callerNames)]int

var (
	allowAuthenticated = statusByCaller{401, 200, 200, 200, 200, 200, 200}
	allowUsers         = statusByCaller{401, 403, 200, 200, 200, 200, 200}
	allowMembers       = statusByCaller{401, 403, 403, 200, 200, 200, 200}
	allowOwners        = statusByCaller{401, 403, 403, 403, 403, 200, 403}
	allowAgentTokens   = statusByCaller{401, 200, 403, 403, 403, 403, 403}
	// A caller without read access to a session gets 404.
	allowAuthor    = statusByCaller{401, 403, 404, 200, 404, 404, 404}
	allowApprovers = statusByCaller{401, 403, 404, 200, 404, 404, 200}
	allowManagers  = statusByCaller{401, 403, 403, 200, 403, 200, 403}
	// Only the API token that created an approval may withdraw it, claim it or report its result. Owners may only read it.
	allowProgram       = statusByCaller{401, 200, 404, 404, 404, 403, 404}
	allowProgramShared = statusByCaller{401, 200, 403, 403, 403, 403, 403}
)

// replaceSuccessStatus replaces each 200 with status, for a route that authorizes the caller but rejects the test's request.
func (a statusByCaller) replaceSuccessStatus(status int) statusByCaller {
	for i := range a {
		if a[i] == http.StatusOK {
			a[i] = status
		}
	}
	return a
}

// setupFunc creates the resources that a route needs, and returns the values of its path wildcards in order.
type setupFunc func(c *roleFixture, shared bool) []string

// permission holds a route's expected statuses for a private and a shared session. shared is zero if no session is involved.
type permission struct {
	route, query, body string
	setup              setupFunc
	private, shared    statusByCaller
}

const (
	sessionPattern  = "/v1/sessions/{id}"
	approvalPattern = sessionPattern + "/approvals/{call_id}"
)

var permissions = []permission{
	{route: "GET /v1/me", private: allowAuthenticated},
	{route: "POST /v1/login-links", private: allowUsers},
	{route: "POST /v1/pairings", private: allowUsers},
	{route: "GET /v1/devices", private: allowUsers},
	{route: "DELETE /v1/devices/{id}", setup: signInDeviceAsSessionAuthor, private: allowAuthor},
	{route: "DELETE /v1/announcement", private: allowUsers},
	{route: "GET /v1/push", private: allowUsers},
	{route: "POST /v1/push", private: allowUsers.replaceSuccessStatus(400)},
	{route: "DELETE /v1/push", private: allowUsers},
	{route: "GET /v1/tokens", private: allowOwners},
	{route: "GET /v1/machines", private: allowOwners},
	{route: "POST /v1/tokens", body: `{"name":"new-token","role":"agent"}`, private: allowOwners},
	{route: "DELETE /v1/tokens/{id}", setup: createRandomToken, private: allowOwners},
	{route: "GET /v1/people", private: allowUsers},
	{route: "POST /v1/people", body: `{"name":"newcomer","role":"viewer"}`, private: allowOwners},
	{route: "PATCH /v1/people/{id}", body: `{"role":"owner"}`, setup: createRandomUser, private: allowOwners},
	{route: "DELETE /v1/people/{id}", setup: createRandomUser, private: allowOwners},
	{route: "POST /v1/people/{id}/link", setup: createRandomUser, private: allowOwners},
	{route: "GET /v1/removed-people", private: allowOwners},
	{route: "POST /v1/people/{id}/restore", setup: createRemovedUser, private: allowOwners},
	{route: "GET /v1/mcp-sign-ins", private: allowOwners},
	{route: "POST /v1/mcp-sign-ins/{id}/authorize", setup: getAgentPathValues, private: allowOwners.replaceSuccessStatus(404)},
	{route: "DELETE /v1/mcp-sign-ins/{id}", setup: getAgentPathValues, private: allowOwners.replaceSuccessStatus(404)},
	{route: "POST /v1/mcp-callback", body: `{"state":"unknown"}`, private: allowOwners.replaceSuccessStatus(400)},
	{route: "GET /metrics", private: statusByCaller{401, 200, 403, 403, 403, 200, 403}},

	{route: "GET /v1/agents", private: allowUsers},
	{route: "GET /v1/agents/{id}/choices", setup: getAgentPathValues, private: allowMembers},
	{route: "GET /v1/agents/{id}/checkout", setup: getAgentPathValues, private: allowMembers.replaceSuccessStatus(400)},
	{route: "GET /v1/agents/{id}/folders", setup: getAgentPathValues, private: allowMembers.replaceSuccessStatus(400)},
	{route: "GET /v1/agents/{id}/sessions", setup: getAgentPathValues, private: allowMembers.replaceSuccessStatus(400)},
	{route: "GET /v1/agents/{id}/commands", setup: getAgentPathValues, private: allowMembers.replaceSuccessStatus(400)},
	{route: "GET /v1/agents/{id}/files", setup: getAgentPathValues, private: allowMembers.replaceSuccessStatus(400)},
	{route: "GET " + sessionPattern + "/files", setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(400), shared: allowUsers.replaceSuccessStatus(400)},
	{route: "GET " + sessionPattern + "/file", setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(400), shared: allowUsers.replaceSuccessStatus(400)},
	{route: "GET " + sessionPattern + "/image", setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(400), shared: allowUsers.replaceSuccessStatus(400)},
	{route: "GET /v1/runner", private: statusByCaller{401, 403, 403, 403, 403, 403, 403}},
	{route: "GET /v1/stream", private: allowUsers.replaceSuccessStatus(400)},
	{route: "POST /v1/highlight", body: `[]`, private: allowUsers},
	{route: "POST /v1/uploads", query: "?name=a.txt", body: "text", private: allowMembers},
	{route: "POST /v1/sessions", body: `{"agent_id":"a"}`, private: allowMembers},
	{route: "POST /v1/sessions/import", query: "?agent_id=a", body: `{"type":"session_created"}`, private: allowMembers},

	{route: "GET " + sessionPattern, setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "GET " + sessionPattern + "/events", setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "GET " + sessionPattern + "/snapshot", setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "GET " + sessionPattern + "/transcript", setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "GET " + sessionPattern + "/export", setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "GET " + sessionPattern + "/export", query: "?format=markdown", setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "GET " + sessionPattern + "/blobs/{blob}", setup: createSessionWithFile, private: allowAuthor, shared: allowUsers},
	{route: "GET " + sessionPattern + "/changes", setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "GET " + sessionPattern + "/changes/file", setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(409), shared: allowUsers.replaceSuccessStatus(409)},
	{route: "GET " + sessionPattern + "/changes/image", setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(409), shared: allowUsers.replaceSuccessStatus(409)},
	{route: "GET " + sessionPattern + "/restore", setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(409), shared: allowUsers.replaceSuccessStatus(409)},
	{route: "POST " + sessionPattern + "/restore", body: `{"seq":2}`, setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(409), shared: statusByCaller{401, 403, 403, 409, 403, 403, 409}},
	{route: "POST " + sessionPattern + "/commit", body: `{"message":"m"}`, setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(409), shared: statusByCaller{401, 403, 403, 409, 403, 403, 409}},
	{route: "GET " + sessionPattern + "/worktree", setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(400), shared: allowUsers.replaceSuccessStatus(400)},
	{route: "POST " + sessionPattern + "/merge", setup: createSessionWithPendingApproval, private: allowAuthor.replaceSuccessStatus(400), shared: statusByCaller{401, 403, 403, 400, 403, 403, 400}},
	{route: "POST " + sessionPattern + "/marks", body: `{"pinned":true}`, setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "POST " + sessionPattern + "/events", body: `{"type":"input","text":"more"}`, setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowMembers},
	{route: "POST " + sessionPattern + "/cancel", setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowMembers},
	{route: "GET " + sessionPattern + "/versions", setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowUsers},
	{route: "POST " + sessionPattern + "/fork", body: `{"seq":2}`, setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowMembers},
	{route: "POST " + sessionPattern + "/settings", body: `{"model":"m"}`, setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowMembers},
	{route: "PATCH " + sessionPattern, body: `{"display_name":"Renamed"}`, setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowManagers},
	{route: "POST " + sessionPattern + "/share", body: `{"shared":false}`, setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowManagers},
	{route: "DELETE " + sessionPattern, setup: createSessionWithPendingApproval, private: allowAuthor, shared: allowManagers},

	{route: "POST /v1/approvals", body: `{"tool":"t"}`, private: statusByCaller{401, 200, 403, 200, 200, 200, 200}},
	{route: "GET " + approvalPattern, setup: createSessionWithPendingApproval, private: allowApprovers, shared: allowUsers},
	{route: "POST " + approvalPattern, body: allowBody, setup: createSessionWithPendingApproval, private: allowApprovers, shared: statusByCaller{401, 403, 403, 200, 403, 403, 200}},
	{route: "GET " + approvalPattern, setup: newExternalApprovalSetup(), private: statusByCaller{401, 200, 404, 404, 404, 200, 404}, shared: allowAuthenticated},
	{route: "POST " + approvalPattern, body: allowBody, setup: newExternalApprovalSetup(), private: statusByCaller{401, 403, 404, 404, 404, 200, 404}, shared: allowMembers},
	{route: "DELETE " + approvalPattern, setup: newExternalApprovalSetup(), private: allowProgram, shared: allowProgramShared},
	{route: "POST " + approvalPattern + "/claim", setup: newExternalApprovalSetup("allow"), private: allowProgram, shared: allowProgramShared},
	{route: "POST " + approvalPattern + "/result", setup: newExternalApprovalSetup("allow", "claim"), private: allowProgram, shared: allowProgramShared},
	{route: "POST " + approvalPattern + "/renew", setup: newExternalApprovalSetup(), private: allowProgram.replaceSuccessStatus(400), shared: allowProgramShared.replaceSuccessStatus(400)},
	{route: "POST /v1/terminal/approvals", body: `{"program":"claude","key":"k","directory":"/p","tool":"t"}`, private: allowAgentTokens},
	{route: "POST /v1/terminal/results", body: `{"program":"claude","key":"k"}`, private: allowAgentTokens},
	{route: "POST /v1/terminal/withdrawals", body: `{"program":"claude","key":"k"}`, private: allowAgentTokens},
	{route: "DELETE /v1/rules/{id}", setup: createSessionScopedApprovalRule, private: statusByCaller{401, 403, 403, 200, 404, 404, 404}, shared: allowMembers},

	// List routes are tested last, when the server holds the most private data that a list could leak.
	{route: "GET /v1/inbox", private: allowUsers},
	{route: "GET /v1/sessions", private: allowUsers},
	{route: "GET /v1/sessions", query: "?waiting=true", private: allowUsers},
	{route: "GET /v1/approvals", private: allowUsers},
	{route: "GET /v1/history", private: allowUsers},
	{route: "GET /v1/history", query: "?format=csv", private: allowUsers},
	{route: "GET /v1/history", query: "?format=jsonl", private: allowUsers},
	{route: "GET /v1/rules", private: allowUsers},
	{route: "GET /v1/search", query: "?q=privateword", private: allowUsers},
	{route: "GET /v1/usage", private: allowUsers},
	{route: "GET /v1/configuration", private: allowOwners},
	{route: "POST /v1/configuration/apply", body: `{"digest":"unknown"}`, private: allowOwners.replaceSuccessStatus(409)},
	{route: "POST /v1/configuration/checks", private: allowOwners},
	{route: "GET /v1/audit", private: allowOwners},
}

func getAgentPathValues(*roleFixture, bool) []string { return []string{"a"} }

func signInDeviceAsSessionAuthor(c *roleFixture, _ bool) []string {
	phone := c.signIn(extractLinkToken(requestJSON[wire.LoginLink](c.author, "POST /v1/login-links", "")))
	return []string{requestJSON[wire.Principal](phone, "GET /v1/me", "").ID}
}

func createRandomToken(c *roleFixture, _ bool) []string {
	name := rand.Text()
	c.createClientWithNewToken(name, "agent")
	return []string{name}
}

func createRandomUser(c *roleFixture, _ bool) []string {
	name := rand.Text()
	c.inviteUser(name, "viewer")
	return []string{name}
}

func createRemovedUser(c *roleFixture, shared bool) []string {
	pathValues := createRandomUser(c, shared)
	c.sendRequestExpecting2xx("DELETE /v1/people/"+pathValues[0], "")
	return pathValues
}

// messageByShared maps whether a session is shared to its message text. Only the session's owner may see the private text.
var messageByShared = map[bool]string{false: "privateword", true: "sharedword"}

func extractSessionAndCallIDs(approvalPath string) []string {
	return []string{extractSessionID(approvalPath), strings.Split(approvalPath, "/")[5]}
}

func createSessionWithPendingApproval(c *roleFixture, shared bool) []string {
	_, request := c.author.createSessionAwaitingApproval(messageByShared[shared], shared)
	return extractSessionAndCallIDs(request)
}

func createSessionWithFile(c *roleFixture, shared bool) []string {
	file := requestJSON[wire.Upload](c.author, "POST /v1/uploads?name=a.txt", messageByShared[shared])
	path := c.author.createSessionViaRoute("POST /v1/sessions", `{"agent_id":"a","attachments":["`+file.ID+`"]}`)
	c.author.setSessionShared(path, shared)
	return []string{extractSessionID(path), eventlog.Blob{Data: []byte(messageByShared[shared])}.ID()}
}

func createSessionScopedApprovalRule(c *roleFixture, shared bool) []string {
	_, request := c.author.createSessionAwaitingApproval(messageByShared[shared], shared)
	c.author.sendRequestExpecting2xx("POST "+request, `{"decision":"allow","always":{"kind":"tool","reach":"session"}}`)
	return []string{requestJSON[wire.List[wire.Rule]](c.author, "GET /v1/rules", "").Items[0].ID}
}

func newExternalApprovalSetup(steps ...string) setupFunc {
	return func(c *roleFixture, shared bool) []string {
		request := c.program.createApproval(`{"tool":"t"}`)
		c.setSessionShared("/v1/sessions/"+extractSessionID(request), shared)
		if slices.Contains(steps, "allow") {
			c.sendRequestExpecting2xx("POST "+request, allowBody)
		}
		if slices.Contains(steps, "claim") {
			c.program.sendRequestExpecting2xx("POST "+request+"/claim", "")
		}
		return extractSessionAndCallIDs(request)
	}
}

func (c *roleFixture) listClientsForAllRoles() [len(callerNames)]*fixture {
	return [...]*fixture{c.withHeader("Authorization", ""), c.program, c.viewer, c.author, c.member, c.fixture, c.approver}
}

func (p permission) createResourcesAndFormatRoute(c *roleFixture, shared bool) string {
	route := p.route
	if p.setup != nil {
		for _, value := range p.setup(c, shared) {
			if before, rest, found := strings.Cut(route, "{"); found {
				_, after, _ := strings.Cut(rest, "}")
				route = before + value + after
			}
		}
	}
	return route + p.query
}

func (p permission) checkHTTPStatusPerCaller(c *roleFixture, shared bool, expected statusByCaller) {
	var actual statusByCaller
	route := ""
	for i, caller := range c.listClientsForAllRoles() {
		if route == "" {
			route = p.createResourcesAndFormatRoute(c, shared)
		}
		reply := caller.sendRequest(route, p.body)
		if actual[i] = reply.Status; reply.Status/100 == 2 {
			if actual[i] = http.StatusOK; !strings.HasPrefix(route, "GET") {
				route = "" // The request modified its resources, so an empty route makes the next iteration create new resources.
			}
		}
		if caller != c.author && strings.Contains(reply.Body, messageByShared[false]) {
			c.t.Errorf("%s%s leaks a private session to the %s: %.500s", p.route, p.query, callerNames[i], reply.Body)
		}
	}
	if actual != expected {
		c.t.Errorf("%s%s (shared: %t): the statuses for %v are\n\t%v, expected\n\t%v", p.route, p.query, shared, callerNames, actual, expected)
	}
}

func TestPermissionTableCoversEveryRoute(t *testing.T) {
	for _, route := range httpapi.ListAuthenticatedRoutes() {
		if !slices.ContainsFunc(permissions, func(p permission) bool { return p.route == route }) {
			t.Errorf("the route has no permission test: add a row such as {route: %q, private: allowUsers} to permissions in roles_test.go, "+
				"with a body if it takes one and a setup function if it has wildcards", route)
		}
	}
}

func TestRoutePermissionsByRole(t *testing.T) {
	c := newRoleFixture(t, config.Access{Approvers: []string{"author", "approver"}}, 0)
	for _, p := range permissions {
		p.checkHTTPStatusPerCaller(c, false, p.private)
		if p.shared != (statusByCaller{}) {
			p.checkHTTPStatusPerCaller(c, true, p.shared)
		}
	}
}

func TestRunnerTokenIsForbiddenOnEveryRoute(t *testing.T) {
	c := newRoleFixture(t, config.Access{}, 0)
	// The runner's token inherits the identity, and so the request, of a revoked token.
	inheritedRequest := c.createClientWithNewToken("laptop", "agent").createApproval(`{"tool":"t"}`)
	c.sendRequestExpecting2xx("DELETE /v1/tokens/laptop", "")
	token := requestJSON[wire.Token](c.fixture, "POST /v1/tokens", `{"name":"laptop","role":"runner","keep_sessions":true}`)
	runner := c.withHeader("Authorization", "Bearer "+token.Secret)

	for _, p := range append(slices.Clip(permissions), permission{route: "GET " + inheritedRequest}, permission{route: "DELETE " + inheritedRequest}) {
		if p.route == "GET /v1/me" || p.route == "GET /v1/runner" {
			continue
		}
		if reply := runner.sendRequest(p.createResourcesAndFormatRoute(c, true), p.body); reply.Status != http.StatusForbidden {
			t.Errorf("%s%s: the status is %d, expected 403: %.300s", p.route, p.query, reply.Status, reply.Body)
		}
	}
	if reply := runner.sendRequest("POST /v1/login", `{"token":"`+token.Secret+`"}`); reply.Status != http.StatusForbidden {
		t.Errorf("signing in with a runner's token: the status is %d, expected 403", reply.Status)
	}
}

func TestTopicPermissionsByRole(t *testing.T) {
	c := newRoleFixture(t, config.Access{Approvers: []string{"author", "approver"}}, 0)
	for topic, expected := range map[wire.Topic]statusByCaller{
		wire.InboxTopic: allowUsers,
		wire.SessionTopic(createSessionWithPendingApproval(c, false)[0]): allowAuthor,
		wire.SessionTopic(createSessionWithPendingApproval(c, true)[0]):  allowUsers,
		wire.SessionTopic("missing"):                                     allowUsers.replaceSuccessStatus(404),
	} {
		var actual statusByCaller
		for i, caller := range c.listClientsForAllRoles() {
			status, s := caller.dialSocket()
			if actual[i] = status; status != http.StatusSwitchingProtocols {
				continue
			}
			switch clientErr := s.subscribe(topic); {
			case clientErr == nil:
				actual[i] = http.StatusOK
			case clientErr.Code == wire.NotFound:
				actual[i] = http.StatusNotFound
			}
		}
		if actual != expected {
			t.Errorf("%s: the statuses for %v are\n\t%v, expected\n\t%v", topic, callerNames, actual, expected)
		}
	}
}

func TestPrivateSessionIsIndistinguishableFromMissing(t *testing.T) {
	c := newRoleFixture(t, config.Access{}, 0)
	private, _ := c.author.createSessionAwaitingApproval(messageByShared[false], false)
	for _, route := range []string{"GET %s", "DELETE %s", "GET %s/blobs/x", "POST %s/approvals/x", "GET %s/export"} {
		for _, caller := range []*fixture{c.member, c.program} {
			there, missing := caller.sendRequest(fmt.Sprintf(route, private), ""), caller.sendRequest(fmt.Sprintf(route, "/v1/sessions/missing"), "")
			if strings.ReplaceAll(there.Body, extractSessionID(private), "missing") != missing.Body {
				t.Errorf("%s returns %s for a private session but %s for a missing one", route, there.Body, missing.Body)
			}
		}
	}
	for _, page := range []string{"/", "/approvals", "/settings", "/s/" + extractSessionID(private)} {
		if strings.Contains(c.member.sendRequest("GET "+page, "").Body, messageByShared[false]) {
			t.Errorf("the page %s leaks a private session", page)
		}
	}
}
