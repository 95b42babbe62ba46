package httpapi_test

import (
	"net/url"
	"strings"
	"testing"

	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/session/wire"
)

func TestHistorySearchMatchesNonASCIISessionName(t *testing.T) {
	f := startServer(t, config.Config{})
	f.sendRequestExpecting2xx("POST "+f.createApproval(`{"tool":"t","key":"Übung"}`), allowBody)
	if found := requestJSON[wire.HistoryPage](f, "GET /v1/history?q="+url.QueryEscape("Übung"), "").Items; len(found) != 1 {
		t.Errorf("expected 1 history item, got %d", len(found))
	}
}

func TestHistoryFindsWordsInAnyFieldAndExportsDirectory(t *testing.T) {
	f := startServer(t, config.Config{})
	f.importSession("demo", `{"type":"session_created","folder":"/srv/Billing"}
		{"type":"approval_requested","call_id":"a","tool":"run","arguments":{"command":"npm run test"}}
		{"type":"approval_resolved","call_id":"a","decision":"allow","rule":"commands that start with npm"}
		`)
	f.sendRequestExpecting2xx("POST "+f.createApproval(`{"tool":"run","arguments":{"command":"test npm"}}`), allowBody)
	for query, expectedCount := range map[string]int{
		"test NPM": 2, `"test npm"`: 1, "demo": 1, "start with": 1, "srv/billing": 1, "billing demo commands test": 1, "billing absent": 0, "%": 0,
	} {
		if found := requestJSON[wire.HistoryPage](f, "GET /v1/history?q="+url.QueryEscape(query), "").Items; len(found) != expectedCount {
			t.Errorf("%q finds %d items, expected %d", query, len(found), expectedCount)
		}
	}
	for format, expected := range map[string]string{"csv": ",true,/srv/Billing,\r\n", "jsonl": `"folder":"/srv/Billing"`} {
		if export := f.sendRequestExpecting2xx("GET /v1/history?q=billing+npm&format="+format, ""); !strings.Contains(export, expected) {
			t.Errorf("%s export = %q, expected it to contain %q", format, export, expected)
		}
	}
}
