package httpapi_test

import (
	"crypto/ecdh"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/httpapi"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/testutil"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

type object = map[string]any

// openAPISpec is docs/openapi.yaml, with its schemas changed to reject undeclared properties.
type openAPISpec struct {
	t        *testing.T
	document object
	compiler *jsonschema.Compiler
	// mux matches a request to its OpenAPI operation. untestedRoutes holds the routes that have not yet returned a 2xx status.
	mux            *http.ServeMux
	untestedRoutes map[string]bool
}

func loadOpenAPISpec(t *testing.T) *openAPISpec {
	data, err := os.ReadFile(filepath.Join(testutil.FindModuleRoot(t), "docs", "openapi.yaml"))
	must(t, err)
	d := &openAPISpec{t: t, compiler: jsonschema.NewCompiler(), mux: http.NewServeMux(), untestedRoutes: map[string]bool{}}
	must(t, yaml.Unmarshal(data, &d.document))
	for name, schema := range d.lookupObject("components", "schemas") {
		if !strings.HasSuffix(name, "Fields") {
			schema.(object)["unevaluatedProperties"] = false
		}
	}
	d.compiler.AssertFormat()
	must(t, d.compiler.AddResource("openapi.yaml", d.document))
	for path := range d.lookupObject("paths") {
		for method := range d.lookupObject("paths", path) {
			if method != "parameters" {
				route := strings.ToUpper(method) + " " + path
				d.untestedRoutes[route] = true
				d.mux.Handle(route, http.NotFoundHandler())
			}
		}
	}
	return d
}

// lookupObject returns the object at the key path keys in the document, or nil.
func (d *openAPISpec) lookupObject(keys ...string) object {
	node := d.document
	for _, key := range keys {
		node, _ = node[key].(object)
	}
	return node
}

func extendKeyPath(keys []string, more ...string) []string { return slices.Concat(keys, more) }

// resolveRefKeyPath returns the key path of node's $ref target, or defaultKeyPath if node has no $ref.
func resolveRefKeyPath(node object, defaultKeyPath ...string) []string {
	if ref, ok := node["$ref"].(string); ok {
		return strings.Split(ref, "/")[1:]
	}
	return defaultKeyPath
}

func (d *openAPISpec) compileSchema(keys ...string) *jsonschema.Schema {
	d.t.Helper()
	location := "openapi.yaml#"
	for _, key := range keys {
		location += "/" + url.PathEscape(strings.ReplaceAll(key, "/", "~1"))
	}
	schema, err := d.compiler.Compile(location)
	must(d.t, err)
	return schema
}

func (d *openAPISpec) validateJSON(description, text string, keys ...string) {
	d.t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = d.compileSchema(keys...).Validate(value)
	}
	if err != nil {
		d.t.Errorf("%s: %v\n%.600s", description, err, text)
	}
}

// sendAndValidateRequest validates a request and its response against the OpenAPI spec, and returns the response body.
func (d *openAPISpec) sendAndValidateRequest(f *fixture, route, body string, status int) string {
	d.t.Helper()
	method, target, _ := strings.Cut(route, " ")
	address, err := url.Parse(target)
	must(d.t, err)
	_, pattern := d.mux.Handler(&http.Request{Method: method, URL: address})
	operation := []string{"paths", strings.TrimPrefix(pattern, method+" "), strings.ToLower(method)}
	parameters, _ := d.lookupObject(operation...)["parameters"].([]any)
	for name := range address.Query() {
		if !slices.ContainsFunc(parameters, func(p any) bool {
			return p.(object)["name"] == name || slices.Contains(resolveRefKeyPath(p.(object)), name)
		}) {
			d.t.Errorf("%s has no parameter %q", pattern, name)
		}
	}
	if takes := extendKeyPath(operation, "requestBody", "content", "application/json", "schema"); d.lookupObject(takes...) != nil {
		d.validateJSON("the body of "+route, body, takes...)
	} else if body != "" && d.lookupObject(extendKeyPath(operation, "requestBody")...) == nil {
		d.t.Errorf("%s has no body", pattern)
	}

	reply := f.sendRequest(route, body)
	if reply.Status != status {
		d.t.Fatalf("%s: %d %s, expected %d", route, reply.Status, reply.Body, status)
	}
	response := extendKeyPath(operation, "responses", "default")
	if status < http.StatusBadRequest {
		response[len(response)-1] = strconv.Itoa(status)
		delete(d.untestedRoutes, pattern)
	}
	response = resolveRefKeyPath(d.lookupObject(response...), response...)
	kind, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	switch content := extendKeyPath(response, "content", kind); {
	case d.lookupObject(response...) == nil, status != http.StatusNoContent && d.lookupObject(content...) == nil:
		d.t.Errorf("%s has no response %d %s", pattern, status, kind)
	case strings.HasSuffix(kind, "json"):
		for line := range strings.Lines(reply.Body) {
			d.validateJSON("the reply to "+route, line, extendKeyPath(content, "schema")...)
		}
	}
	return reply.Body
}

func TestOpenAPIRoutesMatchServer(t *testing.T) {
	described, served := loadOpenAPISpec(t).untestedRoutes, append(httpapi.ListAuthenticatedRoutes(), "POST /v1/login", "POST /v1/logout")
	for _, route := range served {
		if !described[route] {
			t.Errorf("add %s to docs/openapi.yaml", route)
		}
		delete(described, route)
	}
	for route := range described {
		t.Errorf("docs/openapi.yaml has %s, and the server does not", route)
	}
}

// This test compares the Go types with the OpenAPI schemas recursively, because real responses omit optional fields.
func TestOpenAPIFieldsMatchGoTypes(t *testing.T) {
	d := loadOpenAPISpec(t)
	for _, value := range []any{
		wire.Configuration{}, wire.HeldConfiguration{}, wire.ApplyConfiguration{}, wire.AgentStatus{}, wire.Check{},
		wire.ChangeList{}, wire.FileDiffPage{}, wire.Restore{}, wire.RestorePreview{}, wire.RestoreResult{}, wire.Commit{}, wire.CommitResult{},
		wire.Checkout{}, wire.WorktreeStatus{}, wire.Merge{}, wire.MergeResult{},
		wire.MCPSignIn{}, wire.MCPAuthorization{}, wire.MCPCallback{}, wire.File{},
		wire.ErrorBody{}, wire.Login{}, wire.Principal{}, wire.Token{}, wire.Machine{}, wire.NewToken{}, wire.LoginLink{}, wire.Pairing{}, wire.Device{},
		wire.PushKey{}, wire.PushSubscription{}, wire.Person{}, wire.Invite{}, wire.SetRole{}, wire.Share{}, wire.AuditRecord{}, wire.Agent{},
		wire.Folders{}, wire.AgentSession{}, wire.Settings{}, wire.AgentChoices{}, wire.NewSession{}, wire.Rename{}, wire.Mark{}, wire.Fork{}, wire.Upload{},
		wire.Input{}, wire.Cancel{}, wire.Receipt{}, wire.EventPage{}, wire.TranscriptPage{}, wire.SearchPage{}, wire.DailyUsage{}, wire.HistoryPage{},
		wire.MessageVersions{},
		wire.Ask{}, wire.TerminalAsk{}, wire.TerminalResult{}, wire.TerminalSession{}, wire.Resolve{}, wire.Report{}, wire.Frame{}, wire.Command{}, session.Snapshot{}, session.InboxSnapshot{},
	} {
		goType := reflect.TypeOf(value)
		compareStructFieldsWithSchema(t, goType, d.compileSchema("components", "schemas", goType.Name()))
	}
}

func compareStructFieldsWithSchema(t *testing.T, goType reflect.Type, schema *jsonschema.Schema) {
	for goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice || goType.Kind() == reflect.Map {
		goType = goType.Elem()
	}
	if goType.Kind() != reflect.Struct {
		return
	}
	described := collectProperties(schema)
	for _, field := range reflect.VisibleFields(goType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if property := described[name]; property != nil {
			compareStructFieldsWithSchema(t, field.Type, property)
		} else if name != "" && name != "-" && name != "all_marks" { // all_marks is sent only between server nodes.
			t.Errorf("add %s.%s to docs/openapi.yaml", goType, name)
		}
		delete(described, name)
	}
	for name := range described {
		t.Errorf("docs/openapi.yaml has %s.%s, and the type does not", goType, name)
	}
}

// collectProperties returns the properties of the object that schema describes, or of its array items or map values.
func collectProperties(schema *jsonschema.Schema) map[string]*jsonschema.Schema {
	all := map[string]*jsonschema.Schema{}
	if schema != nil {
		maps.Copy(all, schema.Properties)
		values, _ := schema.AdditionalProperties.(*jsonschema.Schema)
		for _, part := range slices.Concat(schema.AllOf, schema.AnyOf, []*jsonschema.Schema{schema.Ref, schema.Items2020, values}) {
			maps.Copy(all, collectProperties(part))
		}
	}
	return all
}

// fakeAgentScript is an ACP agent that returns the same result for every JSON-RPC request.
const fakeAgentScript = `while read -r request; do
	id=${request#*'"id":'}
	echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',"result":{"protocolVersion":1,"sessionId":"s","stopReason":"end_turn",' \
		'"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"list":{}}},' \
		'"modes":{"currentModeId":"ask","availableModes":[{"id":"ask","name":"Ask"},{"id":"plan","name":"Plan"}]},' \
		'"sessions":[{"sessionId":"s","cwd":"'"$PWD"'","title":"Earlier"}]}}'
done`

func TestResponsesConformToOpenAPI(t *testing.T) {
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "agent.sh"), []byte(fakeAgentScript), 0o600))
	c := config.Config{Agents: []config.Agent{config.NewDemoAgent()}}
	must(t, c.AddCodingAgentFromCommand("sh agent.sh"))
	must(t, c.AddCodingAgentRoots([]string{root}))
	d, f := loadOpenAPISpec(t), startServer(t, c)
	inbox := f.dialSocketAndSubscribe(wire.InboxTopic)

	d.checkCredentialRoutes(f)
	d.checkSessionRoutes(f)
	d.checkExternalApprovalRoutes(f)
	d.checkFileRoutes()
	d.checkMCPSignInRoutes()
	d.checkChangeRoutes()
	d.checkWorktreeRoutes()
	d.checkApplyConfigurationRoute()
	upload := extractJSONField(t, d.sendAndValidateRequest(f, "POST /v1/uploads?name=a.txt", "text", 201), "id")
	coding := "/v1/sessions/" + extractJSONField(t, d.sendAndValidateRequest(f, "POST /v1/sessions", `{"agent_id":"coder","attachments":["`+upload+`"]}`, 201), "id")
	f.pollUntilBodyContains("GET "+coding+"/events", "run_completed")
	d.sendAndValidateRequest(f, "POST "+coding+"/settings", `{"mode":"plan"}`, 200)
	d.sendAndValidateRequest(f, "GET "+coding+"/export", "", 200)
	d.sendAndValidateRequest(f, "GET "+coding+"/blobs/"+eventlog.Blob{Data: []byte("text")}.ID(), "", 200)
	for _, list := range strings.Fields(`agents agents/coder/choices agents/coder/folders agents/coder/sessions inbox sessions?limit=1 sessions?archived=true
		search?q=ahoy usage history?limit=1 history?format=csv history?format=jsonl audit`) {
		d.sendAndValidateRequest(f, "GET /v1/"+list, "", 200)
	}
	d.sendAndValidateRequest(f, "POST /v1/highlight", `[{"language":"go","chunks":["var x int\n"]},{"language":"none","chunks":["x"]}]`, 200)
	d.drainAndValidateFrames(inbox)
	delete(d.untestedRoutes, "GET /v1/stream")
	delete(d.untestedRoutes, "GET /v1/runner")
	for route := range d.untestedRoutes {
		t.Errorf("add a successful %s request to this test", route)
	}
}

// checkApplyConfigurationRoute applies the content that is already in force, as a retry does.
func (d *openAPISpec) checkApplyConfigurationRoute() {
	const content = "[agents.demo]\nkind = 'demo'"
	f, path := startServer(d.t, config.Config{}), filepath.Join(d.t.TempDir(), "wheelhouse.toml")
	f.stop()
	must(d.t, os.WriteFile(path, []byte(content), 0o600))
	watcher, _, err := config.NewWatcher(path, f.options.DataDir, func(data []byte) (*config.Config, error) { return config.Parse(path, data) })
	must(d.t, err)
	f.options.ConfigFile.Path, f.options.ConfigFile.Watcher = path, watcher
	f.startServer()
	d.sendAndValidateRequest(f, "POST /v1/configuration/apply", fmt.Sprintf(`{"digest":"%x"}`, sha256.Sum256([]byte(content))), 200)
}

func extractJSONField(t *testing.T, body, name string) string {
	var fields object
	must(t, json.Unmarshal([]byte(body), &fields))
	return fmt.Sprint(fields[name])
}

func (d *openAPISpec) drainAndValidateFrames(s *socket) {
	for _, frame := range s.drainFrames() {
		text, err := json.Marshal(frame)
		must(d.t, err)
		d.validateJSON("a frame", string(text), "components", "schemas", "Frame")
	}
}

func (d *openAPISpec) checkCredentialRoutes(f *fixture) {
	d.sendAndValidateRequest(f.withHeader("Authorization", ""), "GET /v1/me", "", 401)
	d.sendAndValidateRequest(f, "GET /v1/me", "", 200)
	d.sendAndValidateRequest(f, "POST /v1/login-links", "", 201)
	d.sendAndValidateRequest(f, "POST /v1/login", `{"token":"`+extractJSONField(d.t, d.sendAndValidateRequest(f, "POST /v1/pairings", "", 201), "code")+`"}`, 200)
	d.sendAndValidateRequest(f, "POST /v1/tokens", `{"name":"ci","role":"agent"}`, 201)
	d.sendAndValidateRequest(f, "GET /v1/tokens", "", 200)
	d.sendAndValidateRequest(f, "POST /v1/tokens", `{"name":"laptop","role":"runner"}`, 201)
	d.sendAndValidateRequest(f, "GET /v1/machines", "", 200)
	d.sendAndValidateRequest(f, "POST /v1/configuration/checks", "", 202)
	d.sendAndValidateRequest(f, "POST /v1/configuration/apply", `{"digest":"unknown"}`, 409)
	d.sendAndValidateRequest(f, "GET /v1/configuration", "", 200)
	d.sendAndValidateRequest(f, "DELETE /v1/tokens/ci", "", 204)

	d.sendAndValidateRequest(f, "POST /v1/people", `{"name":"ann","role":"viewer"}`, 201)
	d.sendAndValidateRequest(f, "PATCH /v1/people/ann", `{"role":"member"}`, 200)
	d.sendAndValidateRequest(f, "GET /v1/people", "", 200)
	ann := f.signIn(extractLinkToken(wire.LoginLink{URL: extractJSONField(d.t, d.sendAndValidateRequest(f, "POST /v1/people/ann/link", "", 201), "url")}))
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	must(d.t, err)
	encode := base64.RawURLEncoding.EncodeToString
	d.sendAndValidateRequest(ann, "GET /v1/push", "", 200)
	d.sendAndValidateRequest(ann, "POST /v1/push", fmt.Sprintf(`{"endpoint":%q,"keys":{"p256dh":%q,"auth":%q}}`,
		strings.Replace(f.url, "http", "https", 1), encode(key.PublicKey().Bytes()), encode(make([]byte, 16))), 204)
	d.sendAndValidateRequest(ann, "GET /v1/devices", "", 200)
	d.sendAndValidateRequest(ann, "DELETE /v1/push", "", 204)
	d.sendAndValidateRequest(ann, "DELETE /v1/announcement", "", 204)
	d.sendAndValidateRequest(ann, "DELETE /v1/devices/"+requestJSON[wire.Principal](ann, "GET /v1/me", "").ID, "", 204)
	d.sendAndValidateRequest(ann, "POST /v1/logout", "", 204)
	d.sendAndValidateRequest(f, "DELETE /v1/people/ann", "", 204)
	d.sendAndValidateRequest(f, "GET /v1/removed-people", "", 200)
	d.sendAndValidateRequest(f, "POST /v1/people/ann/restore", "", 201)
}

func (d *openAPISpec) checkSessionRoutes(f *fixture) {
	id := extractJSONField(d.t, d.sendAndValidateRequest(f, "POST /v1/sessions", `{"agent_id":"demo"}`, 201), "id")
	path, live := "/v1/sessions/"+id, f.dialSocketAndSubscribe(wire.SessionTopic(id))
	d.sendAndValidateRequest(f, "POST "+path+"/events", `{"type":"input","text":"Ahoy"}`, 200)
	request := f.waitForPendingApproval(path)
	d.sendAndValidateRequest(f, "GET /v1/approvals", "", 200)
	d.sendAndValidateRequest(f, "GET "+path+"/transcript", "", 200)
	d.sendAndValidateRequest(f, "POST "+request, `{"decision":"allow","always":{"kind":"tool","reach":"session"}}`, 200)
	d.sendAndValidateRequest(f, "POST "+request, `{"decision":"deny"}`, 409)
	f.pollUntilBodyContains("GET "+path+"/events", "run_completed")
	d.drainAndValidateFrames(live)
	d.sendAndValidateRequest(f, "GET /v1/rules", "", 200)
	d.sendAndValidateRequest(f, "DELETE /v1/rules/"+requestJSON[wire.List[wire.Rule]](f, "GET /v1/rules", "").Items[0].ID, "", 204)

	d.sendAndValidateRequest(f, "POST "+path+"/cancel", `{}`, 200)
	d.sendAndValidateRequest(f, "PATCH "+path, `{"display_name":"Renamed"}`, 200)
	d.sendAndValidateRequest(f, "POST "+path+"/marks", `{"read_seq":2,"pinned":true}`, 200)
	d.sendAndValidateRequest(f, "POST "+path+"/share", `{"shared":true}`, 200)
	d.sendAndValidateRequest(f, "POST "+path+"/fork", `{"seq":2}`, 201)
	d.sendAndValidateRequest(f, "GET "+path+"/versions", "", 200)
	for _, view := range []string{"", "/events?order=asc&limit=2", "/snapshot", "/snapshot?after_seq=1&after_id=other", "/transcript?at_seq=1", "/export?format=markdown"} {
		d.sendAndValidateRequest(f, "GET "+path+view, "", 200)
	}
	imported := d.sendAndValidateRequest(f, "POST /v1/sessions/import?agent_id=demo", d.sendAndValidateRequest(f, "GET "+path+"/export", "", 200), 201)
	d.sendAndValidateRequest(f, "DELETE /v1/sessions/"+extractJSONField(d.t, imported, "id"), "", 204)
}

func (d *openAPISpec) checkExternalApprovalRoutes(f *fixture) {
	asked := d.sendAndValidateRequest(f, "POST /v1/approvals", `{"tool":"deploy","arguments":{"to":"all"},"title":"Deploy?","timeout":"1h","schema":{},"key":"k"}`, 201)
	request := formatApprovalPath(wire.Approval{SessionID: extractJSONField(d.t, asked, "session_id"), CallID: extractJSONField(d.t, asked, "call_id")})
	d.sendAndValidateRequest(f, "POST "+request, `{"decision":"allow","arguments":{"to":"one"}}`, 200)
	d.sendAndValidateRequest(f, "GET "+request+"?wait=1s", "", 200)
	d.sendAndValidateRequest(f, "POST "+request+"/claim", "", 200)
	d.sendAndValidateRequest(f, "POST "+request+"/result", `{"text":"No room","is_error":true}`, 200)
	d.sendAndValidateRequest(f, "DELETE "+f.createApproval(`{"tool":"t"}`), "", 200)

	hook := f.createClientWithNewToken("terminal", "agent")
	asked = d.sendAndValidateRequest(hook, terminalRoute, `{"program":"claude","key":"k","directory":"/p","tool":"t","arguments":{"path":"/p/a"},"path_targets":["/p/a"]}`, 201)
	request = formatApprovalPath(wire.Approval{SessionID: extractJSONField(d.t, asked, "session_id"), CallID: extractJSONField(d.t, asked, "call_id")})
	d.sendAndValidateRequest(hook, "POST "+request+"/renew", "", 204)
	d.sendAndValidateRequest(hook, "POST /v1/terminal/results", `{"program":"claude","key":"k","fingerprint":"00"}`, 204)
	d.sendAndValidateRequest(hook, "POST /v1/terminal/withdrawals", `{"program":"claude","key":"k"}`, 204)
}
