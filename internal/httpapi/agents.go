package httpapi

import (
	"example.com/wheelhouse/session"
	"example.com/wheelhouse/session/wire"
)

func (a *API) listAgents(r *request) (wire.List[wire.Agent], error) {
	return wrapItemsInList(a.Service.ListAgents(r.principal))
}

func (a *API) listDirectories(r *request) (*wire.Folders, error) {
	return a.Service.ListDirectories(r.principal, r.getPathID(), r.query.Get("path"))
}

func (a *API) listAgentSessions(r *request) (wire.List[wire.AgentSession], error) {
	return wrapItemsInList(a.Service.ListAgentSessions(r.Context(), r.principal, r.getPathID(), r.query.Get("folder")))
}

func (a *API) listAgentChoices(r *request) (*wire.AgentChoices, error) {
	refresh := r.parseBoolParameter("refresh")
	if r.firstQueryErr != nil {
		return nil, r.firstQueryErr
	}
	return a.Service.ListAgentChoices(r.Context(), r.principal, r.getPathID(), r.query.Get("folder"), r.query.Get("model"), refresh)
}

func (a *API) listAgentCommands(r *request) (wire.List[session.Command], error) {
	return wrapItemsInList(a.Service.ListAgentCommands(r.Context(), r.principal, r.getPathID(), r.query.Get("folder")))
}

func (a *API) getCheckout(r *request) (*wire.Checkout, error) {
	return a.Service.GetCheckout(r.Context(), r.principal, r.getPathID(), r.query.Get("folder"))
}
