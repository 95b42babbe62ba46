package remote

import (
	"context"
	"time"

	"example.com/wheelhouse/internal/agent"
	"example.com/wheelhouse/internal/runner/protocol"
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

const (
	maxCachedOffers = 16
	// offerTTL is short, because the runner may have cached the offer for up to an hour already.
	offerTTL = 10 * time.Minute
)

type offerKey struct{ directory, model string }

type cachedOffer struct {
	offer     *session.Offer
	expiresAt time.Time
}

// ListChoices implements [agent.Configurable]. The runner's agent caches the choices.
func (o *Operations) ListChoices(ctx context.Context, query agent.ChoiceQuery) wire.AgentChoices {
	choices, err := o.call(ctx, protocol.ListChoices, query.Directory, protocol.ChoiceQuery{Model: query.Model, Refresh: query.Refresh})
	if err != nil {
		choices = wire.AgentChoices{Error: err.Error()}
	}
	key := offerKey{query.Directory, query.Model}
	if choices.Error == "" {
		o.offers.Add(key, cachedOffer{new(choices.Offer), time.Now().Add(offerTTL)})
	} else if cached, isCached := o.offers.Get(key); isCached {
		o.offers.Add(key, cachedOffer{offer: cached.offer})
	}
	return choices
}

// GetCachedOffer implements [agent.Configurable]. It sends no request.
func (o *Operations) GetCachedOffer(directory, model string) (_ *session.Offer, fresh bool) {
	for _, key := range []offerKey{{directory, model}, {directory, ""}} {
		if cached, isCached := o.offers.Get(key); isCached {
			return cached.offer, time.Now().Before(cached.expiresAt)
		}
	}
	return nil, false
}
