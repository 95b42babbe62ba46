package provider

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"example.com/wheelhouse/internal/agent/llm"
)

const (
	// listTimeout limits the time to fetch all pages of a model list.
	listTimeout = 15 * time.Second
	// Models after maxModels, or on a page after maxListPages, are omitted.
	maxModels, maxListPages = 2000, 50
	maxListPageBytes        = 16 << 20
	// maxModelNameBytes limits a listed model's id and name. A model with a longer id is omitted.
	maxModelNameBytes = 200
)

var errListTimeout = fmt.Errorf("did not list its models within %s", listTimeout)

// ModelEntry is one provider's JSON for an item of the model list. ToModelInfo returns an empty ID if the model cannot chat.
type ModelEntry interface{ ToModelInfo() llm.ModelInfo }

type modelPage[E ModelEntry] struct {
	Data    []E    `json:"data"`
	HasMore bool   `json:"has_more"`
	LastID  string `json:"last_id"`
}

// ListModels implements [llm.Model.ListModels] for the list at listURL. cursorParameter is the query parameter that selects the next page.
func ListModels[E ModelEntry](ctx context.Context, c *Client, listURL, cursorParameter string, configured llm.ModelInfo) ([]llm.ModelInfo, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listTimeout, errListTimeout)
	defer cancel()
	var models []llm.ModelInfo
	listedIDs := map[string]bool{}
	cursor := url.Values{}
	for range maxListPages {
		page, err := fetchModelPage[E](ctx, c, listURL, cursor)
		if err != nil {
			return []llm.ModelInfo{configured}, c.formatUserError(err, 1)
		}
		for _, entry := range page.Data {
			info := entry.ToModelInfo()
			if info.ID == "" || len(info.ID) > maxModelNameBytes || listedIDs[info.ID] || len(models) == maxModels {
				continue
			}
			if info.Name == "" || len(info.Name) > maxModelNameBytes {
				info.Name = info.ID
			}
			models, listedIDs[info.ID] = append(models, info), true
		}
		if !page.HasMore || page.LastID == cursor.Get(cursorParameter) || len(models) == maxModels {
			break
		}
		cursor.Set(cursorParameter, page.LastID)
	}
	if !listedIDs[configured.ID] {
		models = slices.Insert(models, 0, configured)
	}
	return models, nil
}

func fetchModelPage[E ModelEntry](ctx context.Context, c *Client, listURL string, cursor url.Values) (page modelPage[E], err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, listURL, nil)
	if err != nil {
		return page, err
	}
	query := request.URL.Query()
	for name := range cursor {
		query.Set(name, cursor.Get(name))
	}
	request.URL.RawQuery = query.Encode()
	response, err := c.sendRequest(request)
	if err != nil {
		return page, c.newConnectionError(ctx, "cannot be reached", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxListPageBytes+1))
	switch {
	case err != nil:
		return page, c.newConnectionError(ctx, "interrupted its model list", err)
	case response.StatusCode != http.StatusOK:
		return page, c.newResponseError(response, body[:min(len(body), maxErrorBytes)])
	case len(body) > maxListPageBytes:
		return page, fmt.Errorf("sent a model list of more than %d MB", maxListPageBytes>>20)
	}
	// Together AI sends the array without an enclosing object.
	if json.Unmarshal(body, &page) != nil && json.Unmarshal(body, &page.Data) != nil {
		return page, errors.New("sent a model list in an unknown format")
	}
	return page, nil
}
