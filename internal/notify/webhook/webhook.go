// Package webhook posts each approval request that needs a user's decision to one URL, signed as the Standard Webhooks
// specification describes.
package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/wheelhouse/client/retry"
	"example.com/wheelhouse/internal/config"
	"example.com/wheelhouse/internal/httpapi/site"
	"example.com/wheelhouse/internal/notify"
	"example.com/wheelhouse/internal/store"
	"example.com/wheelhouse/internal/store/approvals"
	"example.com/wheelhouse/internal/store/eventlog"
	"example.com/wheelhouse/internal/store/notifications"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/toolcall"
	"example.com/wheelhouse/session/wire"
)

type payload struct {
	Type session.Type `json:"type"`
	// Text is a one-line summary that includes URL. Slack displays this field.
	Text string `json:"text"`
	// URL links to the approval card.
	URL string `json:"url"`
	*wire.Approval
}

// slackEscaper escapes the characters that Slack parses as markup, such as <!everyone>.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

type sender struct {
	store      *eventlog.Store
	site       *site.Site
	getConfig  func() *config.Config
	httpClient *http.Client
}

// NewChannel returns the webhook channel. Each delivery goes to the webhook that getConfig returns at that time.
func NewChannel(s *eventlog.Store, ownSite *site.Site, getConfig func() *config.Config) *notify.Channel {
	hook := &sender{store: s, site: ownSite, getConfig: getConfig, httpClient: notify.NewHTTPClient(http.DefaultTransport)}
	// With this backoff, 60 attempts take about a day.
	return &notify.Channel{Name: "webhook delivery", Backoff: retry.Backoff{Initial: time.Second, Max: 30 * time.Minute}, MaxAttempts: 60, List: hook.listDeliveries}
}

func (s *sender) listDeliveries(v *store.View, limit int) ([]notify.Delivery, error) {
	rows, err := notifications.ListWebhooks(v, limit)
	deliveries := make([]notify.Delivery, len(rows))
	for i, row := range rows {
		deliveries[i] = notify.Delivery{
			ID: row.SessionID + "/" + row.CallID, AttemptCount: row.Attempts, DueAt: row.DueAt,
			Send:   func(ctx context.Context) error { return s.sendDelivery(ctx, row) },
			Remove: func(tx *eventlog.Tx) error { return notifications.DeleteWebhook(tx.Tx, row) },
			Reschedule: func(tx *eventlog.Tx, attemptCount int, dueAt time.Time) error {
				row.Attempts, row.DueAt = attemptCount, dueAt
				return notifications.ScheduleWebhook(tx.Tx, row)
			},
		}
	}
	return deliveries, err
}

// sendDelivery posts d's approval request. It sends nothing if the webhook or the request was removed,
// or on a retry if the request is no longer pending.
func (s *sender) sendDelivery(ctx context.Context, d notifications.Webhook) error {
	approval, err := s.store.Read(ctx, func(v *store.View) (*wire.Approval, error) { return approvals.Get(v, d.SessionID, d.CallID) })
	if err != nil && wire.CodeOf(err) != wire.NotFound {
		return err
	}
	hook := s.getConfig().Webhook
	if hook == nil || approval == nil || approval.State != session.Pending && d.Attempts > 0 {
		return nil
	}
	return s.postApproval(ctx, hook, approval)
}

func (s *sender) postApproval(ctx context.Context, hook *config.Webhook, a *wire.Approval) error {
	link := s.site.URL("/s/" + a.SessionID + "#" + a.CallID)
	text := "Approval needed for " + slackEscaper.Replace(session.AppendMachineName(toolcall.FormatRequestName(a.Request, a.Folder), a.Machine)) + ": " + link
	body, err := json.Marshal(payload{Type: session.ApprovalRequested, Text: text, URL: link, Approval: a})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", a.CallID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	if hook.Secret != "" {
		request.Header.Set("Webhook-Signature", computeSignature(hook.Secret, a.CallID, timestamp, body))
	}
	response, err := s.httpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver returned status %s", response.Status)
	}
	return nil
}

// computeSignature returns the Webhook-Signature header. A secret of the form whsec_BASE64
// is decoded, as the Standard Webhooks libraries do. Any other secret is the key itself.
func computeSignature(secret, id, timestamp string, body []byte) string {
	key := []byte(secret)
	if encoded, ok := strings.CutPrefix(secret, "whsec_"); ok {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			key = decoded
		}
	}
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
