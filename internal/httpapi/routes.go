package httpapi

import (
	"net/http"
)

const importPath = "/v1/sessions/import"

func (a *API) buildAuthenticatedRoutes() map[string]handler {
	s := a.Service
	return map[string]handler{
		"GET /v1/stream":     a.upgradeToWebSocket,
		"GET /v1/runner":     a.acceptRunner,
		"GET /v1/inbox":      newServiceHandler(http.StatusOK, s.GetInbox),
		"GET /v1/search":     newJSONResponseHandler(http.StatusOK, a.searchSessions),
		"GET /v1/usage":      newJSONResponseHandler(http.StatusOK, a.listDailyUsage),
		"POST /v1/uploads":   newJSONResponseHandler(http.StatusCreated, a.uploadFile),
		"POST /v1/highlight": a.highlightCodeBlocks,

		"GET /v1/agents":               newJSONResponseHandler(http.StatusOK, a.listAgents),
		"GET /v1/agents/{id}/choices":  newJSONResponseHandler(http.StatusOK, a.listAgentChoices),
		"GET /v1/agents/{id}/folders":  newJSONResponseHandler(http.StatusOK, a.listDirectories),
		"GET /v1/agents/{id}/sessions": newJSONResponseHandler(http.StatusOK, a.listAgentSessions),

		"GET /v1/agents/{id}/commands": newJSONResponseHandler(http.StatusOK, a.listAgentCommands),
		"GET /v1/agents/{id}/files":    newJSONResponseHandler(http.StatusOK, a.findAgentFiles),
		"GET /v1/sessions/{id}/files":  newJSONResponseHandler(http.StatusOK, a.findSessionFiles),
		"GET /v1/sessions/{id}/file":   newJSONResponseHandler(http.StatusOK, a.readSessionFile),
		"GET /v1/sessions/{id}/image":  a.serveSessionImage,

		"GET /v1/sessions":                   newJSONResponseHandler(http.StatusOK, a.listSessions),
		"POST /v1/sessions":                  newHandlerWithBody(http.StatusCreated, s.CreateSession),
		"POST " + importPath:                 newJSONResponseHandler(http.StatusCreated, a.importSession),
		"GET /v1/sessions/{id}":              newHandlerWithPathID(http.StatusOK, s.GetSessionInfo),
		"PATCH /v1/sessions/{id}":            newHandlerWithPathIDAndBody(http.StatusOK, s.RenameSession),
		"DELETE /v1/sessions/{id}":           newNoContentHandler(a.deleteSession),
		"GET /v1/sessions/{id}/events":       newJSONResponseHandler(http.StatusOK, a.listEvents),
		"POST /v1/sessions/{id}/events":      newHandlerWithPathIDAndBody(http.StatusOK, s.SubmitInput),
		"POST /v1/sessions/{id}/cancel":      newHandlerWithPathIDAndBody(http.StatusOK, s.CancelRun),
		"POST /v1/sessions/{id}/settings":    newHandlerWithPathIDAndBody(http.StatusOK, s.UpdateSessionSettings),
		"POST /v1/sessions/{id}/marks":       newHandlerWithPathIDAndBody(http.StatusOK, s.UpdateMarks),
		"POST /v1/sessions/{id}/share":       newHandlerWithPathIDAndBody(http.StatusOK, s.ShareSession),
		"POST /v1/sessions/{id}/fork":        newHandlerWithPathIDAndBody(http.StatusCreated, s.ForkSession),
		"GET /v1/sessions/{id}/versions":     newHandlerWithPathID(http.StatusOK, s.ListMessageVersions),
		"GET /v1/sessions/{id}/snapshot":     newLogWindowHandler(s.GetSnapshot),
		"GET /v1/sessions/{id}/transcript":   newLogWindowHandler(s.GetTranscript),
		"GET /v1/sessions/{id}/export":       a.exportSession,
		"GET /v1/sessions/{id}/blobs/{blob}": a.serveBlob,

		"GET /v1/sessions/{id}/changes":       newJSONResponseHandler(http.StatusOK, a.listChanges),
		"GET /v1/sessions/{id}/changes/file":  newJSONResponseHandler(http.StatusOK, a.getFileDiff),
		"GET /v1/sessions/{id}/changes/image": a.serveChangedImage,
		"GET /v1/sessions/{id}/restore":       newJSONResponseHandler(http.StatusOK, a.previewRestore),
		"POST /v1/sessions/{id}/restore":      newHandlerWithPathIDAndBody(http.StatusOK, s.RestoreFiles),
		"POST /v1/sessions/{id}/commit":       newHandlerWithPathIDAndBody(http.StatusOK, s.CommitFiles),

		"GET /v1/agents/{id}/checkout":   newJSONResponseHandler(http.StatusOK, a.getCheckout),
		"GET /v1/sessions/{id}/worktree": newHandlerWithPathID(http.StatusOK, s.GetWorktreeStatus),
		"POST /v1/sessions/{id}/merge":   newHandlerWithPathIDAndBody(http.StatusOK, s.MergeWorktree),

		"GET /v1/sessions/{id}/approvals/{call_id}":         newJSONResponseHandler(http.StatusOK, a.longPollApproval),
		"POST /v1/sessions/{id}/approvals/{call_id}":        newApprovalHandlerWithBody(s.ResolveApproval),
		"DELETE /v1/sessions/{id}/approvals/{call_id}":      newApprovalHandler(s.WithdrawApproval),
		"POST /v1/sessions/{id}/approvals/{call_id}/claim":  newApprovalHandler(s.ClaimAllowedRequestForExecution),
		"POST /v1/sessions/{id}/approvals/{call_id}/result": newApprovalHandlerWithBody(s.ReportApprovalResult),

		"POST /v1/terminal/approvals":                      newHandlerWithBody(http.StatusCreated, s.CreateTerminalApproval),
		"POST /v1/terminal/results":                        newNoContentHandlerWithBody(s.ReportTerminalResult),
		"POST /v1/terminal/withdrawals":                    newNoContentHandlerWithBody(s.WithdrawTerminalApprovals),
		"POST /v1/sessions/{id}/approvals/{call_id}/renew": newNoContentHandler(a.renewApproval),

		"GET /v1/approvals":     newListHandler(s.ListPendingApprovals),
		"POST /v1/approvals":    newHandlerWithBody(http.StatusCreated, s.CreateApproval),
		"GET /v1/history":       a.serveApprovalHistory,
		"GET /v1/rules":         newListHandler(s.ListRules),
		"DELETE /v1/rules/{id}": newDeleteHandlerWithPathID(s.RevokeRule),

		"GET /v1/me":              newJSONResponseHandler(http.StatusOK, getPrincipal),
		"POST /v1/login-links":    newServiceHandler(http.StatusCreated, s.CreateLoginLink),
		"GET /v1/tokens":          newListHandler(s.ListTokens),
		"POST /v1/tokens":         newHandlerWithBody(http.StatusCreated, s.CreateToken),
		"DELETE /v1/tokens/{id}":  newDeleteHandlerWithPathID(s.RevokeToken),
		"GET /v1/machines":        newListHandler(s.ListMachines),
		"POST /v1/pairings":       newServiceHandler(http.StatusCreated, s.CreatePairing),
		"GET /v1/devices":         newListHandler(s.ListDevices),
		"DELETE /v1/devices/{id}": newDeleteHandlerWithPathID(s.RevokeDevice),
		"DELETE /v1/announcement": newDeleteHandler(s.DismissAnnouncement),
		"GET /v1/push":            newServiceHandler(http.StatusOK, s.GetPushKey),
		"POST /v1/push":           newNoContentHandlerWithBody(s.SavePushSubscription),
		"DELETE /v1/push":         newDeleteHandler(s.DeletePushSubscription),

		"GET /v1/configuration":         newServiceHandler(http.StatusOK, s.GetConfiguration),
		"POST /v1/configuration/apply":  newHandlerWithBody(http.StatusOK, s.ApplyConfiguration),
		"POST /v1/configuration/checks": newServiceHandler(http.StatusAccepted, s.StartConfigurationChecks),

		"GET /v1/mcp-sign-ins":                 newListHandler(s.ListMCPSignIns),
		"POST /v1/mcp-sign-ins/{id}/authorize": newJSONResponseHandler(http.StatusOK, a.beginMCPSignIn),
		"DELETE /v1/mcp-sign-ins/{id}":         newDeleteHandlerWithPathID(s.DeleteMCPSignIn),
		"POST /v1/mcp-callback":                newHandlerWithBody(http.StatusOK, s.FinishMCPSignIn),

		"GET /v1/people":            newListHandler(s.ListUsers),
		"POST /v1/people":           newHandlerWithBody(http.StatusCreated, s.InviteUser),
		"PATCH /v1/people/{id}":     newJSONBodyHandler(http.StatusOK, a.setUserRole),
		"DELETE /v1/people/{id}":    newDeleteHandlerWithPathID(s.RemoveUser),
		"POST /v1/people/{id}/link": newHandlerWithPathID(http.StatusCreated, s.CreateLoginLinkForUser),

		"GET /v1/removed-people":       newListHandler(s.ListRemovedUsers),
		"POST /v1/people/{id}/restore": newHandlerWithPathID(http.StatusCreated, s.RestoreUser),

		"GET /v1/audit": a.exportAuditLog,
	}
}
